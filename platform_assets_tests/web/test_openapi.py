from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from platform_assets.web.app import ROUTERS


def operations(document):
    return {(method, path): each for path, methods in document["paths"].items() for method, each in methods.items()}


def test_the_description_is_valid_and_has_every_route_with_its_right_and_its_errors(people, serve):
    web = serve()
    assert web.get("/openapi.json").status_code == 401
    document = web.get("/openapi.json", "rita-secret").json()
    validate(document)
    found = operations(document)
    routes = [route for router in ROUTERS for route in router.routes if route.path.startswith("/api/")]
    assert found.keys() >= {(method.lower(), route.path_format) for route in routes for method in route.methods}
    assert document["components"]["securitySchemes"]["key"]["name"] == "X-DQVF-API-Key"
    asked = [("get", "/api/runs"), ("post", "/api/run"), ("post", "/api/approve/{run_id}"), ("post", "/api/session")]
    assert [found[each].get("x-right") for each in asked] == ["read", "validate", "approve", None]
    assert "ValidationError" not in str(document)
    assert [name for name, each in found.items() if each.get("description", "Needs").startswith("Needs")] == []


def test_the_migration_answers_have_just_the_keys_that_are_described(keys, move, serve):
    web, _ = serve(), move.validate("r", force=True)
    move.decide("rejected")
    move.validate("later")
    document = web.get("/openapi.json").json()
    for schema in document["components"]["schemas"].values():
        schema.setdefault("additionalProperties", False)

    def check(answer, path):
        responses = document["paths"][path][answer.request.method.lower()]["responses"]
        schema = responses.get(str(answer.status_code), responses["default"])["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": document["components"]}).validate(answer.json())

    for path in ("/api/status", "/api/runs", "/api/go-live"):
        check(web.get(path), path)
    for path in ("/api/run/{run_id}", "/api/run/{run_id}/progress", "/api/run/{run_id}/differences"):
        for run_id in ("r", "later", "unknown"):
            check(web.get(path.format(run_id=run_id)), path)
    for key, config in ((None, "move.yml"), ("api-secret", 1), ("api-secret", "move.yml")):
        check(answer := web.post("/api/run", key, config=config), "/api/run")
    check(web.get(f"/api/run/{answer.json()['runId']}"), "/api/run/{run_id}")
    assert web.ended(answer.json()["runId"])["started_by"] == "API key"
