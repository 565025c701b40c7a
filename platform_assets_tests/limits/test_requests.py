"""The console's limits. The server and its caller are one capped child, with no socket between them."""

from platform_assets.core.limits import KEY_TRIES_A_MINUTE, REQUEST_BODY, REQUEST_HEAD, REQUESTS_A_MINUTE
from platform_assets_tests.limits.calls import WAIT, Call, answers
from platform_assets_tests.limits.capped import capped


def keyed(key, **more):
    return Call(headers={"x-dqvf-api-key": key}, **more)


def sign_in(key):
    return Call("/api/session", body=f'{{"key": "{key}"}}')


def served(home, calls, host="0.0.0.0"):
    home.variables(DQVF_API_KEY="right")
    return capped(answers, home.root, host, calls)


def test_a_large_request_is_refused_unread(home):
    body, head, nested = served(
        home,
        [
            sign_in("x" * REQUEST_BODY),
            Call(headers={"cookie": "x" * REQUEST_HEAD}),
            Call("/api/session", body="[" * REQUEST_BODY),
        ],
    )
    assert (body.status, "up to 32 KB" in body.text, body.was_read) == (413, True, False)
    assert (head.status, "up to 64 KB" in head.text, nested.status) == (431, True, 400)


def test_guessing_stops_that_address_for_the_minute_even_with_the_right_key(home):
    guesses = [sign_in("wrong"), keyed("wrong")] * (KEY_TRIES_A_MINUTE // 2)
    after = [sign_in("right"), keyed("right"), keyed("right", address="192.0.2.2"), WAIT, sign_in("right")]
    *wrong, stopped, by_header, other, later = served(home, guesses + after)
    assert ({each.status for each in wrong}, by_header.status, other.status, later.status) == ({401}, 429, 200, 200)
    assert (stopped.status, "20 sign-ins and wrong keys a minute" in stopped.text) == (429, True)
    assert 0 < int(stopped.headers["retry-after"]) <= 60


def test_a_right_key_is_no_guess(home):
    assert {each.status for each in served(home, [keyed("right")] * 2 * KEY_TRIES_A_MINUTE)} == {200}


def test_on_loopback_a_claimed_address_earns_no_more_guesses(home):
    calls = [keyed("wrong", address=f"192.0.2.{number}") for number in range(KEY_TRIES_A_MINUTE + 1)]
    assert served(home, calls, "127.0.0.1")[-1].status == 429


def test_a_flood_is_turned_away_until_the_next_minute(home):
    *flood, stopped, later = served(home, [*[Call()] * REQUESTS_A_MINUTE, keyed("right"), WAIT, keyed("right")])
    assert ({each.status for each in flood}, stopped.status, later.status) == ({401}, 429, 200)
    assert "3,000 requests a minute" in stopped.text
