import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from covertlink.services.client import Client
from covertlink.services.probe import fault_of
from covertlink.services.stack import free_ports
from covertlink.shared.errors import InputError
from covertlink.shared.rpc.tls import Tls
from support import COVERTLINK, ROOT, covertlink, own_gateway, self_signed, until

TOKEN = "a-token-for-the-tests"


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://elsewhere.test"},
        {"origin": "null"},
        {"origin": "http://["},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "video"},
        {"host": "rebound.test"},
        {"origin": "http://localhost:1"},
        {"origin": "https://rebound.test", "sec-fetch-site": "same-origin"},
    ],
)
def test_a_page_elsewhere_does_not_get_in(http, headers):
    for path in ("/", "/v1/transmissions", "/metrics", "/console/main.js", "/openapi.json"):
        assert http.get(path, headers=headers).status_code in (400, 403)
    assert http.post("/v1/sessions", headers=headers).status_code in (400, 403)


def test_a_link_from_elsewhere_opens_the_console_which_cannot_be_framed(http):
    response = http.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"})
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


@pytest.mark.parametrize("setting", [{"HOST": "0.0.0.0"}, {"ALLOWED_HOSTS": "localhost,lab.test"}])
def test_serving_other_hosts_needs_a_token(tmp_path, setting):
    env = os.environ | {
        f"COVERTLINK_{k}": v for k, v in (setting | {"DATA_DIR": str(tmp_path)}).items()
    }
    done = covertlink("serve", "gateway", env=env)
    assert done.returncode == 1 and "COVERTLINK_TOKEN" in done.stderr


def test_the_token_guards_every_route_but_the_health_check(stack, tmp_path, cover, browser):
    with (
        own_gateway(stack, tmp_path, token=TOKEN) as (url, _),
        httpx.Client(base_url=url, trust_env=False) as http,
    ):
        paths = http.get("/openapi.json", auth=("anyone", TOKEN)).json()["paths"]
        paths |= {path: ["get"] for path in ("/", "/docs", "/openapi.json", "/console/main.js")}
        for path, method in ((route, verb) for route in paths for verb in paths[route]):
            for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Basic ="}):
                status = http.request(method, path, headers=headers).status_code
                assert status == (200 if path == "/healthz" else 401)
        with Client(url) as stranger, pytest.raises(InputError, match="token"):
            stranger.submit(cover)
        with Client(url, TOKEN) as client:
            assert client.send(cover).status == "done"
        with browser.new_context(http_credentials={"username": "", "password": TOKEN}) as context:
            (page := context.new_page()).goto(url)
            page.wait_for_selector("[name=scheme][value=keyed]", state="attached")
            page.click("#toggle")
            page.wait_for_selector("#cover-db:has-text('dB')")


def test_secrets_are_their_owners_alone_and_deleting_erases_them(stack, client, cover, tmp_path):
    marker = os.urandom(20).hex()
    (payload := tmp_path / f"{marker}.txt").write_text(marker)
    view = client.send(cover, payload=payload)
    client.save(view, tmp_path)

    def kept():
        return [
            path
            for path in stack.data_dir.rglob("*")
            if path.is_file() and "detectors" not in path.parts
        ]

    assert any(marker.encode() in path.read_bytes() for path in kept())
    for path in [*kept(), tmp_path / "bob_payload.bin", tmp_path / "result.json"]:
        assert path.stat().st_mode & 0o077 == 0, path
    client.delete(view.id)
    assert not any(marker.encode() in path.read_bytes() for path in kept())


def test_with_tls_only_a_certified_peer_gets_in(tmp_path):
    ours, theirs, port = self_signed(), self_signed(), free_ports()["channel"]
    env = os.environ | {"COVERTLINK_PORT": str(port)}
    for name, data in vars(ours).items():
        (tmp_path / name).write_bytes(data)
        env[f"COVERTLINK_TLS_{name.upper()}"] = str(tmp_path / name)
    with subprocess.Popen([*COVERTLINK, "serve", "channel"], env=env) as process:
        try:
            until(lambda: covertlink("check", "channel", env=env).returncode == 0)
            assert fault_of("channel", port)
            assert fault_of("channel", port, Tls(ours.authority, theirs.certificate, theirs.key))
        finally:
            process.terminate()


def test_each_role_is_given_its_own_folder_alone(stack):
    given = {role: psutil.Process(p.pid).environ() for role, p in stack.processes.items()}
    paths = {
        role: [value for value in env.values() if value.startswith(str(stack.data_dir))]
        for role, env in given.items()
    }
    folders = {"gateway": "gateway", "alice": "keys", "bob": "keys", "willie": "detectors"}
    assert paths == {"channel": []} | {r: [str(stack.data_dir / f)] for r, f in folders.items()}
    assert [name for name in given["willie"] if re.match("COVERTLINK.*_ADDRESS", name)] == [
        "COVERTLINK_CHANNEL_ADDRESS"
    ]


def test_the_console_works_through_the_documented_tls_proxy(stack, tmp_path, long_clip, browser):
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        assert not os.environ.get("CI"), "CI needs nginx"
        pytest.skip("needs nginx on the PATH")
    name, port = "lab.localhost", free_ports()["gateway"]  # A browser takes it for 127.0.0.1.
    for file, data in vars(self_signed(name)).items():
        (tmp_path / f"{file}.pem").write_bytes(data)
    [site] = re.findall(
        r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text("utf-8"), re.S
    )

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with own_gateway(stack, tmp_path / "data", token=TOKEN, allowed_hosts=name) as (url, _):
        site = site.replace("443", f"127.0.0.1:{port}").replace("http://127.0.0.1:8000", url)
        site = site.replace("lab.example", name).replace("/etc/ssl/covertlink/", f"{tmp_path}/")
        spools = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {} http { access_log off; "
            + "".join(f"{each}_temp_path {each}; " for each in spools)
            + f"{site} }}"
        )
        with subprocess.Popen([nginx, "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]) as proxy:
            try:
                until(listens, 20)
                password = {"username": "", "password": TOKEN}
                with browser.new_context(
                    ignore_https_errors=True, http_credentials=password
                ) as tab:
                    (page := tab.new_page()).goto(f"https://{name}:{port}")
                    page.wait_for_selector("[name=scheme][value=keyed]", state="attached")
                    page.click("#toggle")
                    page.wait_for_selector("#cover-db:has-text('dB')")
                    page.click("#toggle")
                    page.get_by_role("link", name="Files").click()
                    page.set_input_files("#send-form [name=cover]", long_clip)  # Over 1 MB.
                    page.locator("#send-form").get_by_role("button", name="Send").click()
                    page.wait_for_selector("#history li:has-text('a.mkv')")
            finally:
                proxy.terminate()
