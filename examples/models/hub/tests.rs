//! Downloads from servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use tempfile::tempdir;

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WHOLE: &str = "200 OK\r\ncontent-length: 7\r\n\r\nweights";
const HALF: &str = "200 OK\r\ncontent-length: 7\r\n\r\nwei";

/// Gives each reply in turn. Returns its URL, and the head of each request in lower case.
fn serve(replies: &[&str], hangs_up: bool) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let replies: Vec<_> = replies.iter().map(|reply| format!("HTTP/1.1 {reply}")).collect();
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for reply in replies {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.join("\n").to_lowercase());
            stream.write_all(reply.as_bytes()).unwrap();
            if !hangs_up {
                let _ = io::copy(&mut stream, &mut io::sink());
            }
        }
    });
    (url, requests)
}

fn redirect(to: &str, commit: &str) -> String {
    let headers = format!("location: {to}\r\nx-repo-commit: {commit}\r\nconnection: close");
    format!("302 Found\r\n{headers}\r\ncontent-length: 0\r\n\r\n")
}

fn fetch(url: &str, home: &Path, others: &[(&str, &str)]) -> Result<PathBuf, String> {
    let all = [&[("HF_ENDPOINT", url), ("HF_HOME", home.to_str().unwrap())], others].concat();
    let hub = Hub::new(|name| Some(all.iter().find(|(key, _)| *key == name)?.1.into()));
    Hub { proxy: None, ..hub }.fetch("org/net", "onnx/w.bin").map_err(|error| error.to_string())
}

fn has_files(path: &Path) -> bool {
    path.is_file() || fs::read_dir(path).unwrap().any(|entry| has_files(&entry.unwrap().path()))
}

#[test]
fn the_token_goes_to_the_hub_alone_and_the_file_into_its_cache() {
    let (storage, at_storage) = serve(&[WHOLE], true);
    let (hub, at_hub) = serve(&[&redirect("/moved", ""), &redirect(&storage, COMMIT)], true);
    let home = tempdir().unwrap();
    fs::write(home.path().join("token"), "stored").unwrap();
    let path = fetch(&hub, home.path(), &[("HF_TOKEN", "given")]).unwrap();

    for start in ["get /org/net/resolve/main/onnx/w.bin ", "get /moved "] {
        let request = at_hub.try_recv().unwrap();
        assert!(request.starts_with(start) && request.contains("authorization: bearer given"));
    }
    assert!(!at_storage.try_recv().unwrap().contains("authorization"));
    let folder = home.path().join("hub/models--org--net");
    assert_eq!(path, folder.join("snapshots").join(COMMIT).join("onnx/w.bin"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "weights");
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), COMMIT);
    assert_eq!(fetch(&hub, home.path(), &[("HF_HUB_OFFLINE", "1")]), Ok(path));
}

#[test]
fn a_stored_token_serves_and_a_commit_must_be_a_hash() {
    let (hub, requests) = serve(&[&redirect("/file", "../../elsewhere"), WHOLE], true);
    let home = tempdir().unwrap();
    fs::write(home.path().join("token"), "stored\n").unwrap();
    let path = fetch(&hub, home.path(), &[("HF_HUB_OFFLINE", "0")]).unwrap();
    assert!(requests.try_recv().unwrap().contains("authorization: bearer stored"));
    assert_eq!(path, home.path().join("hub/models--org--net/snapshots/main/onnx/w.bin"));
    assert_eq!(fetch(&hub, home.path(), &[("HF_HUB_OFFLINE", "1")]), Ok(path));
}

#[test]
fn offline_a_missing_file_is_an_error_and_no_request() {
    let ((hub, requests), home) = (serve(&[WHOLE], true), tempdir().unwrap());
    let error = fetch(&hub, home.path(), &[("HF_HUB_OFFLINE", "true")]).unwrap_err();
    assert!(error.contains("org/net/onnx/w.bin is not in") && error.contains("HF_HUB_OFFLINE"));
    assert!(requests.try_recv().is_err());
}

#[test]
fn a_failed_download_names_its_cause_and_leaves_no_file() {
    let circle = redirect("/again", COMMIT);
    for (replies, hangs_up, cause) in [
        (&[HALF][..], true, "disconnected"),
        (&[HALF], false, "timeout"),
        (&["401 Unauthorized\r\n\r\n"], true, "HF_TOKEN"),
        (&["404 Not Found\r\n\r\n"], true, "404"),
        (&[&*circle; MAX_REDIRECTS + 1], true, "too many redirects"),
    ] {
        let ((hub, _), home) = (serve(replies, hangs_up), tempdir().unwrap());
        let error = fetch(&hub, home.path(), &[("HF_HUB_DOWNLOAD_TIMEOUT", "2")]).unwrap_err();
        assert!(error.contains(&hub) && error.contains(cause), "{error}");
        assert!(!has_files(home.path()), "{error}");
    }
}
