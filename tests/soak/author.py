"""Somebody who keeps changing a repository of every kind of document, and knows what it should mean."""

import json

from tests.support import contracts, odcs
from tests.support.platform import ORDERS, PIN, edited
from tests.support.repos import check, suite

COUNTS = {"suite": 16, "contract": 4, "odcs": 3, "platform": 2, "pin": 3, "published": 3}
CONNECTION = "shop-db"
BROKEN = ("name: [", "", "<<<<<<< ours\n", "kind: Contrakt\n", "\0")
# Every version of a platform contract is kept, so without an end the workspace itself would grow.
_LAST_PATCH = 12
_MANIFEST = {
    "exclude": ["drafts/"],
    "connections": [{"name": CONNECTION, "env": "dev", "type": "duckdb"}],
    "suites": [
        {"path": "suites/", "connection": CONNECTION, "target": {"table": "orders"}, "schedule": "0 6 29 2 *"}
    ],
}

# What the workspace holds, as rows that `Author.facts` can foretell.
FACTS = (
    "SELECT s.name, c.name, c.fail_threshold FROM checks c JOIN suites s ON s.id = c.suite_id "
    "WHERE s.name LIKE 'suite%'",
    "SELECT name, description FROM suites WHERE name LIKE 'suite%'",
    "SELECT s.name, count(*) FROM checks c JOIN suites s ON s.id = c.suite_id "
    "WHERE s.name LIKE 'odcs%' GROUP BY s.name",
    "SELECT artifact_id, owner_team FROM contracts WHERE group_id <> 'guest'",
    "SELECT c.artifact_id, v.version, v.content FROM contract_versions v "
    "JOIN contracts c ON c.id = v.contract_id WHERE c.group_id = 'shop'",
    "SELECT consumer, major FROM pins",
)


class Author:
    def __init__(self, chance):
        self.chance = chance
        self.kinds = {f"{kind}{n}": kind for kind, count in COUNTS.items() for n in range(count)}
        self.documents = {}  # by name: its files, and the facts that they state
        self.broken = {}  # by name: the text that stands in place of its first file
        self.folders = {name: "abc"[n % 3] for n, name in enumerate(self.kinds)}
        self.levels = {}  # of compatibility
        self.patches = dict.fromkeys(self.kinds, 0)
        self.committed = {}
        for name in self.kinds:
            self._write(name)

    def change(self):
        """One ordinary thing that a commit does."""
        name, roll = self.chance.choice(list(self.kinds)), self.chance.random()
        if roll < 0.08:
            self.documents.pop(name, None)
        elif roll < 0.16:
            self.broken[name] = self.chance.choice(BROKEN)
        elif roll < 0.24:
            self.folders[name] = self.chance.choice("abc")
        elif roll < 0.25:
            for doomed in self.chance.sample(list(self.kinds), 14):
                self.documents.pop(doomed, None)
        else:
            self.broken.pop(name, None)
            self._write(name)

    def mend(self):
        self.broken.clear()
        self._write("suite0")

    def restore(self):
        """Every document is there, and whole."""
        self.broken.clear()
        for name in (each for each in self.kinds if each not in self.documents):
            self._write(name)

    def rewrite(self, kind):
        self._write(self.chance.choice(self.named(kind)))

    def named(self, kind):
        return [name for name in self.kinds if self.kinds[name] == kind]

    def subjects(self):
        """What a registry should hold: each subject's level, and the number of fields in each version."""
        return {
            f"live:{name}": (self.levels[name], list(range(1, self.patches[name] + 1)))
            for name in self.named("published")
            if name in self.documents
        }

    def uncommitted(self):
        """What the next commit has to write and delete."""
        files = {"trueup.yaml": _MANIFEST}
        for name, (own, _) in self.documents.items():
            top = "suites" if self.kinds[name] == "suite" else "contracts"
            own = own | {next(iter(own)): self.broken[name]} if name in self.broken else own
            files |= {f"{top}/{self.folders[name]}/{file}": content for file, content in own.items()}
        before, self.committed = self.committed, files
        return {path: files.get(path) for path in before | files if before.get(path) != files.get(path)}

    def facts(self):
        return {fact for _, facts in self.documents.values() for fact in facts}

    def _write(self, name):
        team = f"team{self.chance.randrange(1000)}"
        self.documents[name] = getattr(self, f"_{self.kinds[name]}")(name, team)

    def _suite(self, name, team):
        # The check `kept` is always there, for edits in the workspace to aim at.
        names = ["kept", *self.chance.sample("abcdefgh", self.chance.randrange(8))]
        thresholds = {each: self.chance.randrange(1, 5) for each in names}
        checks = [check(each, fail_threshold=threshold) for each, threshold in thresholds.items()]
        facts = [(name, team), *((name, *pair) for pair in thresholds.items())]
        return {f"{name}.yaml": suite(name, *checks, description=team)}, facts

    def _contract(self, name, team):
        # A STABLE one is held when it is pruned, and only a DRAFT's schemas may be edited.
        status = "STABLE" if name == "contract0" else "DRAFT"
        default = self.chance.choice("xyz") if status == "DRAFT" else ""
        fields = [contracts.optional(field, default=default) for field in "abc"]
        texts = {str(n): json.dumps(contracts.avro(*fields[:n])) for n in range(1, self.chance.randint(2, 4))}
        versions = [{"version": n, "content": f"{name}-{n}.json"} for n in texts]
        document = contracts.contract(*versions, status=status, metadata={"ownerTeam": team}, artifactId=name)
        files = {f"{name}.yaml": document} | {f"{name}-{n}.json": text for n, text in texts.items()}
        return files, [(name, team), *((name, *pair) for pair in texts.items())]

    def _published(self, name, _team):
        """Only these have a stage, so only these go to the destination."""
        count = self.patches[name] = min(self.patches[name] + 1, _LAST_PATCH)
        level = self.levels[name] = self.chance.choice(["BACKWARD", "FORWARD", "FULL"])
        fields = [contracts.optional(f"f{n}") for n in range(count)]
        schemas = {f"{name}-{n + 1}.json": contracts.avro(*fields[:n]) for n in range(count)}
        versions = [{"version": str(n), "content": file} for n, file in enumerate(schemas, 1)]
        about = {"groupId": "live", "artifactId": name, "metadata": {"ownerTeam": "shop"}}
        document = contracts.contract(*versions, stage="DEV", compatibility=level, **about)
        return {f"{name}.yaml": document} | schemas, [(name, "shop")]

    def _odcs(self, name, team):
        columns = [
            {"name": c, "required": True} for c in self.chance.sample("abcde", self.chance.randint(1, 4))
        ]
        document = odcs.contract(*columns, id=name, status="draft", team={"name": team})
        return {f"{name}.yaml": document}, [(name, team), (f"{name}/orders", len(columns))]

    def _platform(self, name, team):
        patch = self.patches[name] = min(self.patches[name] + self.chance.randrange(2), _LAST_PATCH)
        head = f"name: {name}\nschemaVersion: 1.2.{patch}\nmetadata: {{ownerTeam: {team}}}"
        text = edited(ORDERS, "name: orders\nschemaVersion: 1.2.0", head)
        return {f"{name}.yaml": text}, [(name, team)]

    def _pin(self, name, _team):
        major = self.chance.randint(1, 3)
        text = edited(PIN, "billing", name, "orders", "platform0", "major: 1", f"major: {major}")
        return {f"{name}.yaml": text}, [(name, major)]
