"""A fake of BigQuery's REST API, under the real client. Each statement is parsed as GoogleSQL, and run on DuckDB.

It copies what the dialect has to work around: no DDL in a transaction, no enforced key, and temporary tables that
last as long as their session. No request leaves the process.
"""

import io
import json
import re
import threading
from datetime import UTC, date, datetime, timedelta
from itertools import count
from urllib.parse import parse_qs, urlsplit

import duckdb
import pyarrow.parquet as pq
import requests
import sqlglot
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery
from sqlglot import exp

from platform_assets.warehouse.dialects.bigquery import dataset

ENDPOINT = "http://127.0.0.1:9"
_TYPES = {"STRING": "VARCHAR", "INTEGER": "BIGINT", "FLOAT": "DOUBLE", "BOOLEAN": "BOOLEAN", "DATE": "DATE"}
_TYPES |= {"TIME": "TIME", "DATETIME": "TIMESTAMP", "TIMESTAMP": "TIMESTAMP WITH TIME ZONE"}
_PARAMETERS = {"STRING": str, "INT64": int, "FLOAT64": float, "DATETIME": datetime.fromisoformat}
_PARAMETERS |= {"BOOL": lambda text: text == "true", "DATE": date.fromisoformat}


class Refused(Exception):
    pass


def _field(name, type_, nullable=True):
    field = {"name": name, "mode": "NULLABLE" if nullable else "REQUIRED"}
    if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", str(type_)):
        big = int(digits[2]) > 9 or int(digits[1]) - int(digits[2]) > 29
        return field | {"type": "BIGNUMERIC" if big else "NUMERIC", "precision": digits[1], "scale": digits[2]}
    return field | {"type": {ours: theirs for theirs, ours in _TYPES.items()}.get(str(type_), "INTEGER")}


def _layout(ddl):
    key, clustered = re.search(r"primary key \((.*?)\)", ddl), re.search(r"cluster by (.*)", ddl)
    layout = {"clustering": {"fields": re.findall(r"\w+", clustered[1])}} if clustered else {}
    if key:
        layout["tableConstraints"] = {"primaryKey": {"columns": re.findall(r"\w+", key[1])}}
    return layout


def _cell(value):
    if isinstance(value, datetime):
        since = value.tzinfo and (value - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
        return str(since) if value.tzinfo else value.isoformat()
    return None if value is None else str(value)


def _on_duckdb(tree):
    assert not isinstance(tree, exp.Command), tree
    assert tree.args.get("where") or not isinstance(tree, exp.Update | exp.Delete), "BigQuery wants a where"
    for node in list(tree.walk()):
        if isinstance(node, exp.PrimaryKey | exp.Properties):
            node.pop()
        elif isinstance(node, exp.Table) and node.db == "_SESSION":
            node.set("db", None)
        elif isinstance(node, exp.DataType) and node.is_type("decimal", "bigdecimal"):
            assert not (node.expressions and isinstance(node.parent, exp.Cast)), "a cast takes no digits"
            digits = ",".join(each.name for each in node.expressions) or (
                "38,9" if node.is_type("decimal") else "38,10"
            )
            node.replace(exp.DataType.build(f"decimal({digits})", dialect="duckdb"))
    return tree.sql("duckdb")


class BigQuery(requests.adapters.BaseAdapter):
    url = "bigquery://project/dataset"

    def __init__(self, monkeypatch):
        self.database, self.dataset = duckdb.connect(config={"threads": 1}), {"location": "EU"}
        self.sessions, self.jobs, self.statements, self.layouts = {}, {}, [], {}
        self._numbers, self._one_at_a_time = count(), threading.Lock()
        http = requests.Session()
        http.trust_env, http.is_mtls = False, False
        http.adapters = {"": self}
        options = {"credentials": AnonymousCredentials(), "client_options": {"api_endpoint": ENDPOINT}, "_http": http}
        monkeypatch.setattr(dataset, "connect", lambda project, key_file: bigquery.Client(project, **options))

    @property
    def stages(self):
        return [name for tables in self.sessions.values() for name in tables]

    def send(self, request, **options):
        assert options["timeout"], "it could wait for ever"
        response = requests.Response()
        response.request, response.status_code = request, 200
        try:
            with self._one_at_a_time:
                body = self._answer(request, response)
        except (Refused, duckdb.Error, sqlglot.ParseError) as error:
            response.status_code = 404 if str(error) == "Not found" else 400
            body = {"error": {"message": str(error), "errors": [{"reason": "invalidQuery", "message": str(error)}]}}
        response._content = json.dumps(body).encode()
        return response

    def _answer(self, request, response):
        url = urlsplit(request.url)
        match request.method, url.path.partition("/projects/project/")[2].split("/"):
            case "GET", ["datasets", "dataset"]:
                return self.dataset | {"datasetReference": {"projectId": "project", "datasetId": "dataset"}}
            case "GET", ["datasets", "dataset", "tables", table]:
                described = "select column_name, data_type, is_nullable from duckdb_columns() where table_name = ?"
                if fields := [_field(*row) for row in self.database.execute(described, [table]).fetchall()]:
                    reference = {"projectId": "project", "datasetId": "dataset", "tableId": table}
                    return {"tableReference": reference, "schema": {"fields": fields}} | self.layouts.get(table, {})
            case "POST", ["jobs"]:
                job = json.loads(request.body) | {"status": {"state": "DONE"}, "statistics": {}}
                assert job["jobReference"]["location"] == "EU"
                name = job["jobReference"]["jobId"]
                self.jobs[name] = job
                if "load" in job["configuration"]:
                    response.headers["location"] = f"{ENDPOINT}/projects/project/uploads/{name}"
                    return {}
                return self._query(job)
            case "PUT", ["uploads", name]:
                return self._load(self.jobs[name], request.body)
            case "GET", ["jobs"]:
                return {"jobs": self.jobs[parse_qs(url.query)["parentJobId"][0]]["children"]}
            case "GET", ["jobs", name]:
                return self.jobs[name]
            case "GET", ["queries", name]:
                return self.jobs[name].get("result", {}) | {
                    "jobComplete": True,
                    "jobReference": self.jobs[name]["jobReference"],
                }
        raise Refused("Not found")

    def _session(self, settings):
        name = next((each["value"] for each in settings.get("connectionProperties", ())), None)
        if name and name not in self.sessions:
            raise Refused(f"Session {name} has expired and is no longer available.")
        return name

    def _load(self, job, parquet):
        settings, rows = job["configuration"]["load"], pq.read_table(io.BytesIO(parquet))
        assert (settings["destinationTable"]["datasetId"], settings["sourceFormat"]) == ("_SESSION", "PARQUET")
        assert [field["name"] for field in settings["schema"]["fields"]] == rows.column_names
        self.sessions[self._session(settings)][settings["destinationTable"]["tableId"]] = rows
        return job | {"statistics": {"load": {"outputRows": str(len(rows))}}}

    def _query(self, job):
        settings = job["configuration"]["query"]
        session, script = self._session(settings), settings["query"]
        values = {
            each["name"]: _PARAMETERS[each["parameterType"]["type"]](each["parameterValue"]["value"])
            for each in settings.get("queryParameters", ())
        }
        if settings.get("createSession"):
            session = f"session{next(self._numbers)}"
            self.sessions[session] = {}
            job["statistics"]["sessionInfo"] = {"sessionId": session}
        with self.database.cursor() as duck:  # Closing it rolls back a script that failed.
            duck.execute("set TimeZone = 'UTC'")
            for name, rows in self.sessions.get(session, {}).items():
                duck.register(name, rows)
            if job["configuration"].get("dryRun"):
                first, *more = sqlglot.parse(script, "bigquery")
                if reads := isinstance(first, exp.Query) and not more:
                    duck.execute(f"describe {_on_duckdb(first)}")
                return job | {"statistics": {"query": {"statementType": "SELECT" if reads else "OTHER"}}}
            job["children"], changed = [], 0
            for sql in script.split(";\n"):
                self.statements.append(sql)
                if sql.startswith("call BQ.ABORT_SESSION"):
                    self.sessions.pop(values.get("p0", session), None)
                elif sql.startswith("assert @@row_count = 1"):
                    if changed != 1:
                        raise Refused(sql.split("'")[1])
                else:
                    changed = self._run(duck, job, sql, values)
        job["statistics"]["query"] = {"numDmlAffectedRows": str(changed)}
        return job

    def _run(self, duck, job, sql, values):
        tree = sqlglot.parse_one(sql, "bigquery")
        if isinstance(tree, exp.Create | exp.Alter | exp.Drop) and job["children"]:
            raise Refused("DDL statements are not supported in a transaction")
        if isinstance(tree, exp.Create):
            self.layouts[tree.find(exp.Table).name] = _layout(sql)
        result = duck.execute(_on_duckdb(tree), {name: values[name] for name in re.findall(r"@(p\d+)", sql)})
        rows, reads = result.fetchall(), isinstance(tree, exp.Query)
        child = {
            "jobReference": job["jobReference"] | {"jobId": f"child{next(self._numbers)}"},
            "status": job["status"],
        }
        child |= {
            "configuration": {"query": {"query": sql}},
            "statistics": {"query": {"statementType": "SELECT" if reads else "OTHER"}},
        }
        self.jobs[child["jobReference"]["jobId"]] = child
        job["children"].insert(0, child)
        child["result"] = {"totalRows": str(len(rows) if reads else 0)}
        if reads:
            child["result"]["schema"] = {"fields": [_field(*column[:2]) for column in result.description]}
            child["result"]["rows"] = [{"f": [{"v": _cell(value)} for value in row]} for row in rows]
        job["result"] = child["result"]
        return rows[0][0] if rows and not reads else 0
