//! Kubeconfigs, and manners towards a busy API server. The server is a few lines of HTTP on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::{Run, run_with, words};

/// A status, further headers and a body, for a request's path and form. With none the server answers as an empty cluster.
pub type Answer = Option<(u16, &'static str, Value)>;

pub struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
    folder: tempfile::TempDir,
}

fn converse(mut stream: &TcpStream, requests: &Mutex<Vec<String>>, answer: &dyn Fn(&str) -> Answer) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: String = lines.take_while(|line| !line.is_empty()).map(|line| line + "\n").collect();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut form = String::new();
        reader.by_ref().take(length.unwrap_or_default()).read_to_string(&mut form).ok()?;
        let path = &(head.split(' ').nth(1)?.to_string() + &form)[..];
        requests.lock().unwrap().push(head.clone() + &form);
        if head.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
            continue;
        }
        let (status, headers, body) = answer(path).unwrap_or_else(|| match path {
            "/version" => (200, "", json!({"gitVersion": "v1.25.3"})),
            _ if path.contains('?') => (200, "", json!({"items": []})),
            _ => (404, "", json!({})),
        });
        let body = body.as_str().map_or(body.to_string(), String::from);
        stream
            .write_all(
                format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
            )
            .ok()?;
    }
}

impl Server {
    pub fn start(answer: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Self {
        let (listener, requests, answer) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::default(), Arc::new(answer));
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::clone(&requests),
            folder: tempfile::tempdir().unwrap(),
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, answer) = (Arc::clone(&requests), answer.clone());
                std::thread::spawn(move || converse(&stream, &requests, &*answer));
            }
        });
        server
    }

    pub fn file(&self, name: &str, content: &Value) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, content.to_string()).unwrap();
        path.display().to_string()
    }

    fn kubeconfig(&self, cluster: &Value, user: &Value) -> Value {
        let mut whole = json!({"server": self.url});
        json_patch::merge(&mut whole, cluster);
        json!({
            "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": whole}], "users": [{"name": "u", "user": user}],
        })
    }

    /// It has no control-plane pod, so the audit is incomplete.
    fn audit(&self, kubeconfig: &str) -> Value {
        let out =
            run_with(&[("KUBECONFIG", kubeconfig)], &["audit", "-o", "json", "--request-timeout", "4s"], "", 4).out;
        assert!(!out.contains("hunter2"));
        serde_json::from_str(&out).unwrap()
    }

    pub(super) fn run(&self, line: &str, status: i32) -> Run {
        let kubeconfig = self.file("config", &self.kubeconfig(&json!({}), &json!({})));
        run_with(&[("KUBECONFIG", &kubeconfig)], &words(line), "", status)
    }

    fn plain_audit(&self) -> Value {
        self.audit(&self.file("config", &self.kubeconfig(&json!({}), &json!({}))))
    }

    pub fn count(&self, part: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|head| head.contains(part)).count()
    }
}

const FAR_FUTURE: u64 = 32_503_680_000;

fn id_token(expiry: u64) -> String {
    format!("e30.{}.hunter2", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
}

#[test]
fn a_token_comes_from_an_exec_plugin_or_from_oidc() {
    let version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "hunter2"}});
    let exec = json!({"apiVersion": version, "command": "/bin/sh", "args": ["-c", "echo \"$A\""], "env": [{"name": "A", "value": credential.to_string()}]});
    let id_token = id_token(FAR_FUTURE);
    let oidc = json!({"name": "oidc", "config": {"id-token": id_token}});
    for (user, token) in [(json!({"exec": exec}), "hunter2"), (json!({"auth-provider": oidc}), &id_token)] {
        let server = Server::start(|_| None);
        assert_eq!(
            server.audit(&server.file("config", &server.kubeconfig(&json!({}), &user)))["cluster"]["version"],
            "v1.25.3"
        );
        assert_eq!(server.count(&format!("Bearer {token}\n")), server.count("GET"));
    }
}

/// It wants the client's ID in the form, and knows one refresh token.
fn issuer() -> Server {
    let tokens = Server::start(|request| match request {
        "/tokengrant_type=refresh_token&refresh_token=hunter2%2Bold&client_id=me" => {
            Some((200, "", json!({"id_token": id_token(FAR_FUTURE), "refresh_token": "hunter2-new"})))
        }
        _ => Some((400, "", json!({"error": "invalid_grant", "error_description": request}))),
    });
    Server::start(move |path| {
        let endpoint = format!("{}/token", tokens.url);
        (path == "/realm/.well-known/openid-configuration").then(|| (200, "", json!({"token_endpoint": endpoint})))
    })
}

fn oidc_user(issuer: &Server, id_token: &str, refresh_token: &str) -> String {
    format!(
        "users:
- name: other # kept
  user: {{}}
- name: u
  user:
    auth-provider:
      name: oidc
      config:
        client-id: me
        id-token: {id_token}
        idp-issuer-url: {}/realm/
        refresh-token: {refresh_token}
",
        issuer.url
    )
}

#[test]
fn an_expired_oidc_token_is_refreshed_once_and_saved_in_the_file_that_had_it() {
    let (server, issuer) = (Server::start(|_| None), issuer());
    let (rest, users) =
        (server.file("rest", &server.kubeconfig(&json!({}), &json!({}))), server.folder.path().join("users"));
    fs::write(&users, oidc_user(&issuer, &id_token(1), "hunter2+old")).unwrap();
    let mode = users.metadata().unwrap().permissions();
    for _ in 0..2 {
        server.audit(&format!("{}:{rest}", users.display()));
    }
    assert_eq!(fs::read_to_string(&users).unwrap(), oidc_user(&issuer, &id_token(FAR_FUTURE), "hunter2-new"));
    assert_eq!((issuer.count("GET"), users.metadata().unwrap().permissions()), (1, mode));
    assert_eq!(server.count(&format!("Bearer {}\n", id_token(FAR_FUTURE))), server.count("GET"));

    let spent = oidc_user(&issuer, &id_token(1), "hunter2+spent");
    fs::write(&users, &spent).unwrap();
    let error = run_with(&[("KUBECONFIG", &format!("{}:{rest}", users.display()))], &["audit"], "", 1).err;
    assert!(error.contains("cannot refresh the OIDC token: its issuer gave none (400") && !error.contains("hunter2"));
    assert_eq!(fs::read_to_string(&users).unwrap(), spent);
}

#[test]
fn a_proxy_is_the_way_to_the_server() {
    let proxy = Server::start(|_| None);
    let cluster = json!({"server": "http://cluster.invalid:6443", "proxy-url": proxy.url});
    assert_eq!(
        proxy.audit(&proxy.file("config", &proxy.kubeconfig(&cluster, &json!({}))))["cluster"]["version"],
        "v1.25.3"
    );
    assert!(proxy.count("CONNECT cluster.invalid:6443") > 0);
}

#[test]
fn of_several_files_the_first_wins_and_a_missing_one_is_passed_over() {
    let server = Server::start(|_| None);
    let first = server.file("first", &json!({"users": [{"name": "u", "user": {"token": "first"}}]}));
    let second = server.file("second", &server.kubeconfig(&json!({}), &json!({"token": "second"})));
    server.audit(&format!("{first}:{first}.missing:{second}"));
    assert!(server.count("Bearer first") > 0 && server.count("Bearer second") == 0);
}

fn nodes(numbers: std::ops::Range<usize>, next: &str) -> Answer {
    let node = |number| json!({"metadata": {"name": format!("n{number}")}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    Some((
        200,
        "",
        json!({"apiVersion": "v1", "items": numbers.map(node).collect::<Vec<_>>(), "metadata": {"continue": next}}),
    ))
}

fn continue_token(query: &str) -> &str {
    query.split('&').find_map(|pair| pair.strip_prefix("continue=")).unwrap_or_default()
}

#[test]
fn a_list_outlasts_a_429_and_an_expired_page_token() {
    let refusals = AtomicUsize::new(0);
    let server = Server::start(move |path| match continue_token(path.strip_prefix("/api/v1/nodes?")?) {
        "" if refusals.fetch_add(1, SeqCst) < 2 => Some((429, "Retry-After: 1\r\n", json!({}))),
        "" => nodes(0..2, "old"),
        "old" => Some((410, "", json!({"reason": "Expired", "metadata": {"continue": "new"}}))),
        _ => nodes(2..3, ""),
    });
    let began = Instant::now();
    assert_eq!(server.plain_audit()["cluster"]["nodes"], 3);
    assert!(began.elapsed() >= Duration::from_secs(2) && server.count("/api/v1/nodes?") == 5);
}

#[test]
fn a_list_that_never_ends_is_given_up() {
    type Page = fn(usize) -> Answer;
    let cases: [(Page, usize); 5] = [
        (|_| nodes(0..2, "same"), 4),
        (|count| nodes(0..2, &format!("t{count}")), 4),
        (|count| Some((410, "", json!({"metadata": {"continue": format!("t{count}")}}))), 10),
        (|count| nodes(0..0, &format!("t{count}")), 2001),
        (|count| nodes(count..count + 1, &format!("t{count}")), 2001),
    ];
    for (page, most_requests) in cases {
        let requests = AtomicUsize::new(0);
        let server = Server::start(move |path| {
            path.strip_prefix("/api/v1/nodes?")?;
            // It does end, so that a client without a limit fails this test and does not hang it.
            Some(requests.fetch_add(1, SeqCst)).filter(|count| *count < 3000).and_then(page)
        });
        let unknown = server.plain_audit()["unknown"][0].to_string();
        assert!(unknown.contains("the list /api/v1/nodes does not end"), "{unknown}");
        assert!(server.count("/api/v1/nodes?") <= most_requests);
    }
}

#[test]
fn dead_kubelets_cost_one_time_out_and_hold_no_live_one_up() {
    let server = Server::start(|path| match path.strip_prefix("/api/v1/nodes")? {
        list if list.starts_with('?') => nodes(0..1000, ""),
        dead if dead.contains("0/proxy") || dead.contains("5/proxy") => {
            std::thread::sleep(Duration::from_secs(60));
            None
        }
        _ => Some((200, "", "kubelet\0--cloud-provider=external".into())),
    });
    let (began, audit) = (Instant::now(), server.plain_audit());
    let kubelets = audit["components"].as_array().unwrap().iter().filter(|group| group["component"] == "kubelet");
    let counts: Vec<_> =
        kubelets.map(|group| (group["state"].as_str().unwrap(), group["nodes"].as_array().unwrap().len())).collect();
    assert_eq!(counts, [("unknown", 200), ("external", 800)]);
    // With 32 at a time, each waited out, it would take 25 s.
    assert!(began.elapsed() < Duration::from_secs(20), "{:?}", began.elapsed());
}
