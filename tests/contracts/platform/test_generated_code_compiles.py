"""The real compilers build the C# and the Rust, and programs made of them send wire values back unchanged."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support import platform as samples
from tests.support.platform import (
    AWKWARD,
    AWKWARD_ROW,
    EVERY_TYPE,
    FULL_ROW,
    HOLDER_ROW,
    SPARSE_ROW,
    write_code,
)
from tests.support.tools import missing, program

pytestmark = [pytest.mark.opt_in, pytest.mark.timeout(900)]

DEBIAN_CRATES = Path("/usr/share/cargo/registry")
# The same lines go to both programs: the name of a type, and a value that it must give back, or refuse.
ROUND_TRIPS = [("All", FULL_ROW), ("All", SPARSE_ROW), ("Names", AWKWARD_ROW), ("Holder", HOLDER_ROW)]
REFUSED = [
    ("All", FULL_ROW | {"a_decimal": 1.5}),
    ("All", FULL_ROW | {"a_int64": 2**63}),
    ("All", {name: value for name, value in FULL_ROW.items() if name != "a_json"}),
]

RUST_MAIN = """
use generated::{awkward, every};

fn again<T: serde::Serialize + serde::de::DeserializeOwned>(json: &str) -> String {
    serde_json::to_string(&serde_json::from_str::<T>(json).ok()).unwrap()
}

fn main() {
    for line in std::io::stdin().lines() {
        println!("{}", match line.unwrap().split_once(' ').unwrap() {
            ("All", json) => again::<every::All>(json),
            ("Names", json) => again::<awkward::Names>(json),
            (_, json) => again::<awkward::Holder>(json),
        });
    }
}
"""
CARGO_TOML = """
[package]
name = "generated"
version = "0.0.0"
edition = "2021"

[dependencies]
serde = { version = "1", features = ["derive"] }
serde_json = "1"
"""

CSHARP_MAIN = """
using System;
using System.Text.Json;

while (Console.ReadLine()?.Split(' ', 2) is [var name, var json])
{
    var type = name switch
    {
        "All" => typeof(EveryTypeContract.All),
        "Names" => typeof(AwkwardContract.Names),
        _ => typeof(AwkwardContract.Holder),
    };
    try { Console.WriteLine(JsonSerializer.Serialize(JsonSerializer.Deserialize(json, type), type)); }
    catch (JsonException) { Console.WriteLine("null"); }
}
"""


def run(*command, cwd, stdin=""):
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_round_trips(*command, cwd, refused):
    lines = "".join(f"{name} {json.dumps(row)}\n" for name, row in ROUND_TRIPS + refused)
    replies = [json.loads(line) for line in run(*command, cwd=cwd, stdin=lines).rstrip("\n").split("\n")]
    replies[2] = {name: value for name, value in replies[2].items() if value is not None}
    assert replies == [row for _, row in ROUND_TRIPS] + [None] * len(refused)


def test_rust(tmp_path):
    cargo = program("cargo", "Rust")
    if not list(DEBIAN_CRATES.glob("serde_json-*")):
        missing("Debian's librust-serde-derive-dev and librust-serde-json-dev")
    (tmp_path / "src").mkdir()
    write_code(EVERY_TYPE, "rust", tmp_path / "src/every.rs")
    write_code(AWKWARD, "rust", tmp_path / "src/awkward.rs")
    (tmp_path / "src/lib.rs").write_text("#![deny(warnings)]\npub mod awkward;\npub mod every;\n")
    (tmp_path / "src/main.rs").write_text(RUST_MAIN)
    (tmp_path / "Cargo.toml").write_text(CARGO_TOML)
    offline = ["--offline", "--config", "source.crates-io.replace-with='debian'"]
    offline += ["--config", f"source.debian.directory='{DEBIAN_CRATES}'"]
    assert_round_trips(cargo, "run", *offline, cwd=tmp_path, refused=REFUSED)
    assert "running 0 tests" in run(cargo, "test", "--doc", *offline, cwd=tmp_path)


def test_csharp(tmp_path):
    """It calls the SDK's compiler itself, which needs no package restore and is far quicker than MSBuild."""
    dotnet = program("dotnet", "the .NET SDK")
    version, folder = run(dotnet, "--list-sdks", cwd=tmp_path).splitlines()[-1].split(" ", 1)
    sdks, major = Path(folder.strip("[]")), version.split(".")[0]
    references = max(sdks.parent.glob(f"packs/Microsoft.NETCore.App.Ref/{major}.*/ref/*")).glob("*.dll")
    write_code(EVERY_TYPE, "csharp", tmp_path / "Every.cs")
    write_code(AWKWARD, "csharp", tmp_path / "Awkward.cs")
    write_code(samples.read(samples.ORDERS), "csharp", tmp_path / "Orders.cs")
    (tmp_path / "Main.cs").write_text(CSHARP_MAIN)
    framework = {"name": "Microsoft.NETCore.App", "version": f"{major}.0.0"}
    (tmp_path / "main.runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework}})
    )
    # Writing the documentation file makes a malformed comment an error; a missing one (1591) is fine.
    options = [
        "-langversion:12",
        "-warn:9999",
        "-warnaserror",
        "-doc:main.xml",
        "-nowarn:1591",
        "-out:main.dll",
    ]
    compiler = sdks / version / "Roslyn/bincore/csc.dll"
    run(
        dotnet, compiler, *options, *(f"-r:{dll}" for dll in references), *tmp_path.glob("*.cs"), cwd=tmp_path
    )
    would_be_rounded = ("All", FULL_ROW | {"deep_decimal": [{"k": ["0." + "1" * 30]}]})
    assert_round_trips(dotnet, "main.dll", cwd=tmp_path, refused=[*REFUSED, would_be_rounded])
    finest = FULL_ROW | {"a_time": "01:02:03.1234567", "a_timestamp": "2026-03-01T01:02:03.123456700Z"}
    back = json.loads(run(dotnet, "main.dll", cwd=tmp_path, stdin=f"All {json.dumps(finest)}\n"))
    assert (back["a_time"], back["a_timestamp"]) == ("01:02:03.1234567", "2026-03-01T01:02:03.1234567+00:00")
