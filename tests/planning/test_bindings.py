import random
from itertools import product

from trueup.planning.manifest import Binding, Manifest
from trueup.planning.patterns import matcher


def test_looking_a_binding_up_finds_what_trying_each_in_turn_does():
    chance = random.Random(0)
    steps = ["a", "b", "a b", "c.yaml", "*", "**", "?", "[ab]", "*.yaml", "!a", "#a"]
    paths = ["/".join((*folders, "c.yaml")) for n in range(3) for folders in product(steps[:3], repeat=n)]

    def pattern():
        middle = "/".join(chance.choices(steps, k=chance.randint(1, 3)))
        return chance.choice(["", "", "/"]) + middle + chance.choice(["", "", "/", " ", "/ "])

    for _ in range(500):
        bindings = tuple(Binding(pattern(), f"connection {n}") for n in range(4))
        manifest = Manifest(bindings=bindings)
        for path in paths:
            first = next((each for each in bindings if matcher((each.path,))(path)), Manifest.UNBOUND)
            assert manifest.binding_for(path) == first
