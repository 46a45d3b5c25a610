"""Signed URLs and logins work, and their secrets are neither stored nor shown."""

import base64
import logging
from pathlib import Path

import numpy as np
import pytest

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.store.reader import PackedData
from dist_sstal.store.remote import without_secrets
from tests.helpers import tiny_videos

SECRET = "s3cr3tW0rd"
LOGIN = "Basic " + base64.b64encode(f"me:{SECRET}/@".encode()).decode()


def signed(server):
    server.query = f"sp=r&sig={SECRET}%2F"
    return f"{server.url}/?{server.query}"


def with_login(server):
    server.login = LOGIN
    return server.url.replace("//", f"//me:{SECRET}%2F%40@")


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("https://host/set?sig=S&e=a@b", "https://host/set"),
        ("https://me:S@host:8443/set/?sig=S#S", "https://host:8443/set"),
        ("https://S@host/set", "https://host/set"),
        ("https://me:S/?#S@host/set", "https://host/set"),
        ("https://me:S@S@host/set", "https://host/set"),
        ("sftp://me:S@host/set", "sftp://host/set"),
        ("https:/me:S@host/set?S", "https:/host/set"),
        ("https://host:8443/set?by=a@b&sig=S", "https://host:8443/set"),
        *[(same, same) for same in ("https://host:8443/@me/set", "abfs://box@account/set")],
        *[(same, same) for same in ("http://[::1]:80/a@b", "file:///a/b", "a:b@c/what?", "")],
    ],
)
def test_what_is_shown_of_a_location(location, shown):
    assert without_secrets(location) == shown


@pytest.mark.parametrize("secured", [signed, with_login])
def test_both_forms_are_read_and_checked(server, secured):
    data = PackedData(secured(server))
    assert np.array_equal(data.features(3), tiny_videos()[3].features)
    assert data.folder == server.url
    text = dist_sstal.check(secured(server))
    assert "shards are sound" in text and SECRET not in text + repr(vars(data))


@pytest.mark.parametrize("secured", [signed, with_login])
@pytest.mark.parametrize("fault", [403, 404, 500, "drop", "cut", "space", "path", "store"])
def test_no_error_and_no_log_holds_the_secret(server, secured, fault, caplog):
    caplog.set_level(logging.DEBUG)
    server.faults, url = [fault], secured(server)
    odd = {"space": f"{url} x", "path": Path(url), "store": url.replace("http", "nostore")}
    with pytest.raises(UserError, match=r"127\.0\.0\.1") as raised:
        PackedData(odd.get(fault, url))
    error = raised.value
    while error:
        assert SECRET not in repr(error) + str(error)
        error = error.__cause__ or error.__context__
    assert SECRET not in caplog.text


@pytest.mark.parametrize("secured", [signed, with_login])
def test_secrets_do_not_follow_a_redirect_to_another_server(server, serve, tiny_data, secured):
    other = serve(tiny_data)
    server.moved_to = other.url
    port = f":{server.server_port}"
    data = PackedData(secured(server).replace(port, f"{port}/moved"))
    assert np.array_equal(data.features(0), tiny_videos()[0].features)
    assert set(other.logins) == {None} and SECRET not in repr(other.requests)


def test_a_login_follows_a_redirect_within_its_server(server):
    server.moved_to = server.url
    assert PackedData(with_login(server) + "/moved").ids[0] == "v0"
    assert set(server.logins) == {LOGIN}


@pytest.mark.parametrize("secured", [signed, with_login])
def test_a_run_and_its_report_hold_no_secret(server, secured, train, tmp_path, capfd, monkeypatch):
    url = secured(server)
    monkeypatch.setattr("sys.argv", ["dist-sstal", "train", "--data", url])  # wandb looks there
    run = train(tmp_path / "run", {"data": url, "steps": 2, "burn_in": 1})
    dist_sstal.report(run)
    files = [path for path in run.rglob("*") if path.is_file()]
    assert {".wandb", ".html", ".yaml"} <= {path.suffix for path in files}
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    assert SECRET not in "".join(capfd.readouterr())
    assert f"data: {server.url}\n" in (run / "config.yaml").read_text()
