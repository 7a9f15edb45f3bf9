import pytest

from pulse_actors import InputError, PulseClient
from tests.autonomic.books import pulse


@pytest.fixture
def client(home):
    with PulseClient.from_toml(home.config) as opened:
        yield opened


def test_the_tools_have_the_specs_names_and_parameters(client):
    properties = {tool["name"]: tool["input_schema"]["properties"] for tool in client.tools()}
    assert {name: " ".join(each) for name, each in properties.items()} == {
        "set_pulse": "id type instruction interval cron_expression at alert_monitor condition expires_in",
        "list_pulses": "",
        "remove_pulse": "id",
        "schedule_cron_job": "name cron_expression instruction",
        "list_cron_jobs": "",
        "remove_cron_job": "name",
    }
    assert all(parameter["description"] for each in properties.values() for parameter in each.values())


def test_the_cron_tools_manage_alerting_cron_pulses(client):
    assert "approves" in client.call_tool("set_pulse", pulse(condition="", at=None))["note"]
    client.call_tool("schedule_cron_job", {"name": "friday", "cron_expression": "0 17 * * 5", "instruction": "Sum up"})
    (listed,) = client.call_tool("list_cron_jobs", {})["pulses"]
    assert (listed["id"], listed["alert_monitor"], listed["origin"]) == ("friday", True, "agent")
    assert client.call_tool("remove_cron_job", {"name": "friday"}) == {"id": "friday", "removed": True}
    assert client.call_tool("remove_pulse", {"id": "friday"}) == {"id": "friday", "removed": False}
    assert [each["id"] for each in client.call_tool("list_pulses")["pulses"]] == ["p"]


def test_a_host_needs_no_approval_and_has_more_parameters(client):
    answer = client.set_pulse(**pulse(timeout="1h"))
    assert (answer["state"], answer["timeout"]) == ("active", 3600)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("set_puls", {}, "did you mean 'set_pulse'"),
        ("set_pulse", "{}", "should be an object"),
        ("set_pulse", pulse(timeout=1), "set_pulse: timeout: unknown key"),
        ("remove_pulse", {"id": ["p"]}, "id: should be a valid string"),
        ("schedule_cron_job", {"name": "a", "instruction": "b"}, "cron_expression: is required"),
    ],
)
def test_a_bad_call_is_refused(client, name, arguments, message):
    with pytest.raises(InputError, match=message):
        client.call_tool(name, arguments)
