"""Stand-ins for schema registries, with the quirks that their sources and manuals show."""

import json
import re

from tests.support.live_systems import Answer, StandIn


def _error(code, message="No"):
    return Answer(int(str(code)[:3]), {"error_code": code, "message": message})


def _misfits(level, old, new):
    """Of flat Avro records, which is all that the tests need."""

    def lacks(reader, writer):
        names = {field["name"] for field in json.loads(writer)["fields"]}
        return any(f["name"] not in names and "default" not in f for f in json.loads(reader)["fields"])

    backward, forward = level.startswith(("BACKWARD", "FULL")), level.startswith(("FORWARD", "FULL"))
    return (backward and lacks(new, old)) or (forward and lacks(old, new))


def _shortened(data, namespace=None):
    """Confluent drops a repeated namespace, and writes a primitive type as its name."""
    if isinstance(data, list):
        return [_shortened(each, namespace) for each in data]
    if not isinstance(data, dict):
        return data
    if list(data) == ["type"] and isinstance(data["type"], str):
        return data["type"]
    kept = {key: value for key, value in data.items() if (key, value) != ("namespace", namespace)}
    return {key: _shortened(value, data.get("namespace", namespace)) for key, value in kept.items()}


class ConfluentRegistry(StandIn):
    """`flavour`: enterprise, community, cloud (on a plan without rules), redpanda or karapace."""

    def __init__(self, flavour="enterprise", cap=1000):
        super().__init__()
        self.flavour, self.cap, self.is_karapace = flavour, cap, flavour == "karapace"
        self.versions, self.ids, self.configs, self.level = {}, {}, {}, "BACKWARD"

    def is_write(self, method, path):
        return method in ("PUT", "DELETE") or (
            method == "POST" and bool(re.match("/subjects/.*/versions", path))
        )

    def live(self, subject):
        return [each for each in self.versions.get(subject, ()) if not each.get("deleted")]

    def add(self, subject, schema, **more):
        """As another client would."""
        return self._register(
            subject, {"schema": schema if isinstance(schema, str) else json.dumps(schema), **more}
        )

    def answer(self, method, segments, query, body):
        match method, segments:
            case "GET", ["subjects"]:
                return [subject for subject in self.versions if self.live(subject)]
            case "GET", ["schemas"] if self.flavour != "redpanda":
                return self._listing(query)
            case "GET", ["subjects", subject, "versions"]:
                return [each["version"] for each in self._existing(subject)]
            case "GET", ["subjects", subject, "versions", number]:
                return self._numbered(subject, number)
            case "GET", ["subjects", subject, "versions", number, "referencedby"]:
                return self._referring_to(self._numbered(subject, number))
            case "POST", ["subjects", subject]:
                same = (
                    each
                    for each in self._existing(subject)
                    if _schema(each) == _schema(self._reprinted(body))
                )
                return next(same, None) or self._fail(40403)
            case "POST", ["subjects", subject, "versions"]:
                return {"id": self._register(subject, body)["id"]}
            case "POST", ["compatibility", "subjects", subject, "versions", *one] if (
                one or not self.is_karapace
            ):
                self._existing(subject)
                misfits = self._is_incompatible(subject, self._reprinted(body))
                return {"is_compatible": not misfits, "messages": ["a field has no default"] * misfits}
            case "DELETE", ["subjects", subject, *version]:
                assert "permanent" not in query
                doomed = [self._numbered(subject, version[1])] if version else self._existing(subject)
                if any(map(self._referring_to, doomed)):
                    raise _error(42206, "One or more references exist to the schema")
                return [each.update(deleted=True) or each["version"] for each in doomed]
            case "GET", ["master_available"] if self.is_karapace:
                return {"master_available": True}
            case "GET", ["config"]:
                return {"compatibilityLevel": self.level}
            case "GET", ["config", subject]:
                return self._config(subject, query)
            case "PUT", ["config", subject]:
                kept = self._without_rules(body, "defaultRuleSet")
                self.configs[subject] = {"compatibilityLevel": kept.pop("compatibility"), **kept}
                return body
            case "DELETE", ["config", subject]:
                return self.configs.pop(subject)
        raise _error(404, "HTTP 404 Not Found")

    def _fail(self, code):
        raise _error(code)

    def _existing(self, subject):
        return self.live(subject) or self._fail(40401)

    def _numbered(self, subject, number):
        return next(
            (it for it in self._existing(subject) if it["version"] == int(number)), None
        ) or self._fail(40402)

    def _referring_to(self, version):
        return [
            each["id"]
            for subject in self.versions
            for each in self.live(subject)
            for it in each["references"]
            if (it["subject"], it["version"]) == (version["subject"], version["version"])
        ]

    def _listing(self, query):
        every = [each for versions in self.versions.values() for each in versions]
        live = [each for each in every if not each.get("deleted")]
        if self.is_karapace:  # no paging, no marks, and `deleted` the wrong way round
            return live if "deleted" in query else [{**each, "deleted": None} for each in every]
        start = int(query.get("offset", 0))
        return (every if "deleted" in query else live)[start : start + min(self.cap, int(query["limit"]))]

    def _config(self, subject, query):
        if subject in self.configs:
            return self.configs[subject]
        if self.is_karapace and subject not in self.versions:
            raise _error(40401)
        return {"compatibilityLevel": self.level} if "defaultToGlobal" in query else self._fail(40408)

    def _without_rules(self, body, key):
        if self.flavour == "cloud" and key in body:
            raise _error(40302, "Upgrade to Stream Governance Advanced package to use schema rules")
        return {name: value for name, value in body.items() if name != key or self.flavour == "enterprise"}

    def _reprinted(self, body):
        kind, text = body.get("schemaType", "AVRO"), body["schema"]
        for reference in body.get("references", ()):
            if all(it["version"] != reference["version"] for it in self.live(reference["subject"])):
                raise _error(42201, "a reference is not registered")
        if kind == "PROTOBUF":
            dropped = r"(enum [^}]*) reserved [^;]*;" if self.is_karapace else r"()//.*"
            text = re.sub(dropped, r"\1", text)
        else:
            data = _shortened(json.loads(text)) if kind == "AVRO" else json.loads(text)
            text = json.dumps(data, separators=(",", ":"), sort_keys=self.is_karapace)
        typed = {} if kind == "AVRO" else {"schemaType": kind}
        return {"schema": text, "references": body.get("references", []), **typed}

    def _is_incompatible(self, subject, new):
        level = self.configs.get(subject, {}).get("compatibilityLevel", self.level)
        earlier = self.live(subject)[0 if level.endswith("TRANSITIVE") else -1 :]
        return "schemaType" not in new and any(_misfits(level, it["schema"], new["schema"]) for it in earlier)

    def _register(self, subject, body):
        new, live = self._reprinted(body), self.live(subject)
        for key in () if self.is_karapace else ("metadata", "ruleSet"):
            given = self._without_rules(body, "ruleSet").get(key, live[-1].get(key) if live else None)
            if given and self.flavour == "redpanda":
                given = {"properties": given["properties"]}
            new |= {key: given} if given else {}
        as_latest = body.get("version") == -1 and not self.is_karapace
        for each in live[-1:] if as_latest else live:
            if {key: each[key] for key in each.keys() - {"subject", "version", "id"}} == new:
                return each
        if self._is_incompatible(subject, new):
            message = "Schema being registered is incompatible with an earlier schema"
            raise _error(409, [message]) if self.is_karapace else _error(40901, message)
        id_ = self.ids.setdefault(json.dumps(new), len(self.ids) + 1)
        versions = self.versions.setdefault(subject, [])
        versions.append(new | {"subject": subject, "version": len(versions) + 1, "id": id_})
        return versions[-1]


def _schema(version):
    return version["schema"], version["references"]


class ApicurioRegistry(StandIn):
    """Where Apicurio is unlike a trueup server: states of versions, no field tags, perhaps no rulesets."""

    def __init__(self, has_rulesets=True):
        super().__init__()
        self.artifacts, self.has_rulesets, self.last_id = {}, has_rulesets, 0
        self.level = None  # the global one

    def is_write(self, method, path):
        return method != "GET" and "dryRun" not in path

    def live(self, key):
        return [
            it for it in self.artifacts.get(key, {}).get("versions", {}).values() if it["state"] == "ENABLED"
        ]

    def answer(self, method, segments, query, body):
        match method, segments:
            case "GET", ["search", "artifacts"]:
                return _page("artifacts", [each["meta"] for each in self.artifacts.values()], query)
            case "GET", ["search", "versions"]:
                return _page(
                    "versions", [v for it in self.artifacts.values() for v in it["versions"].values()], query
                )
            case "GET", ["admin", "contracts", "ruleset"] if self.has_rulesets:
                raise Answer(403, {"title": "Not an admin"})
            case "GET", ["admin", "rules", "COMPATIBILITY"] if self.level:
                return {"config": self.level}
            case "POST", ["groups", group, "artifacts"]:
                return self._create(group, body, query)
            case _, ["groups", group, "artifacts", name, *rest] if f"{group}/{name}" in self.artifacts:
                return self._of_artifact(self.artifacts[f"{group}/{name}"], method, rest, query, body)
        raise Answer(404, {"name": "ArtifactNotFoundException", "title": "Not found"})

    def _create(self, group, body, query):
        key = f"{group}/{body['artifactId']}"
        if key in self.artifacts and "ifExists" not in query:
            raise Answer(409, {"name": "ArtifactAlreadyExistsException", "title": "It exists"})
        if key not in self.artifacts and "dryRun" not in query:
            names = {"artifactId": body["artifactId"]} | ({} if group == "default" else {"groupId": group})
            meta = names | {"artifactType": body["artifactType"]}
            self.artifacts[key] = {"names": names, "meta": meta, "versions": {}, "parts": {}}
            if "firstVersion" in body:
                self._add(self.artifacts[key], body["firstVersion"], query)
        return {}

    def _add(self, it, body, query):
        versions, level = it["versions"], it["parts"].get("rules/COMPATIBILITY", {}).get("config", "NONE")
        if body["version"] in versions:
            raise Answer(409, {"name": "VersionAlreadyExistsException", "title": "It exists"})
        latest = list(versions.values())[-1:] if it["meta"]["artifactType"] == "AVRO" else []
        if any(_misfits(level, each["content"]["content"], body["content"]["content"]) for each in latest):
            raise Answer(400, {"name": "RuleViolationException", "title": "Incompatible artifact"})
        if "dryRun" not in query:
            self.last_id += 1
            versions[body["version"]] = it["names"] | body | {"globalId": self.last_id, "state": "ENABLED"}
        return {}

    def _of_artifact(self, it, method, rest, query, body):
        path, parts = "/".join(rest), it["parts"]
        match method, rest:
            case "GET", []:
                return it["meta"]
            case "PUT", []:
                return it["meta"].update(body)
            case "GET", ["versions"]:
                return _page("versions", list(it["versions"].values()), query)
            case "POST", ["versions"]:
                return self._add(it, body, query)
            case "GET", ["versions", name, "content"]:
                return it["versions"][name]["content"]["content"].encode()
            case "GET", ["versions", name, "references"]:
                return it["versions"][name]["content"].get("references", [])
            case "PUT", ["versions", name, "state"]:
                return it["versions"][name].update(body)
            case "PUT", ["contract", "metadata"]:
                return {}
            case "POST", ["rules"]:
                return parts.update({"rules/COMPATIBILITY": body})
            case _, [*_, "contract", "ruleset"] if self.has_rulesets:
                parts.setdefault(path, {"domainRules": [], "migrationRules": []})
        if path not in parts:
            raise Answer(404, {"name": "RuleNotFoundException", "title": "Not found"})
        if method == "PUT":
            parts[path] = body
        return parts[path]


def _page(key, found, query):
    start = int(query["offset"])
    return {key: found[start : start + min(1000, int(query["limit"]))], "count": len(found)}
