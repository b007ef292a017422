//! These tests cover the ways to a first token that need no user.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::{
    digest::{SHA256, digest},
    signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey},
};
use serde_json::Value;

use super::{Protected, REDIRECT, WITH_SECRET, table};
use crate::support::{ECHO, HttpServer, Project};

#[test]
fn the_client_discovers_registers_and_proves_its_code_in_both_eras() {
    for era in ["old", "new"] {
        let remote = Protected::with_flags(&["--era", era], REDIRECT, ECHO);
        remote.project.run(&[]).exits(0).statuses("PASS").finds(&[]);
        assert_eq!(remote.sent("register", "client_name"), ["cargo-mcp-test"]);
        assert_eq!(remote.grants(), ["authorization_code"]);
        let [authorize, token] = ["authorize", "token"].map(|it| remote.requests(it).remove(0));
        assert_eq!(authorize["client_id"], "registered");
        assert_eq!(authorize["scope"], "read");
        assert_eq!(authorize["resource"], remote.server.url);
        assert_eq!(token["resource"], remote.server.url);
        assert_eq!(authorize["code_challenge_method"], "S256");
        let hash = digest(&SHA256, token["code_verifier"].as_str().unwrap().as_bytes());
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(hash);
        assert_eq!(authorize["code_challenge"], challenge);
    }
}

#[test]
fn without_auth_the_refusal_says_that_the_server_offers_oauth() {
    let remote = Protected::new(&[], REDIRECT, ECHO);
    let profile = "[[server]]\nname = 'remote'\nunset = ['auth']";
    remote.project.write("profiles/default.toml", profile);
    let run = remote.project.run(&[]);
    run.exits(1).statuses("ERROR");
    run.says_all(&["HTTP 401", "the server offers OAuth", "auth = {}"]);
    assert!(remote.grants().is_empty());
}

#[test]
fn a_known_client_does_not_register() {
    let document = "https://client.test/metadata.json";
    for (key, id) in [("client-id", "known"), ("client-metadata-url", document)] {
        let auth = format!("{REDIRECT}, {key} = '{id}'");
        let remote = Protected::new(&[], &auth, ECHO);
        remote.project.run(&[]).exits(0).statuses("PASS");
        assert!(remote.requests("register").is_empty());
        assert_eq!(remote.sent("authorize", "client_id"), [id]);
    }
}

#[test]
fn client_credentials_need_the_right_secret() {
    let auth = WITH_SECRET.replace("right-secret", "${env.VALUE}");
    let remote = Protected::new(&[], &auth, ECHO);
    let run = |secret| remote.project.run_with(&[("VALUE", secret)], &[]);
    run("right-secret").exits(0).statuses("PASS");
    assert_eq!(remote.grants(), ["client_credentials"]);
    assert_eq!(remote.sent("token", "resource"), [&*remote.server.url]);
    assert!(remote.requests("authorize").is_empty());

    // The server repeats the secret in its error.
    run("wrong-value-0123")
        .exits(1)
        .statuses("ERROR")
        .says_all(&["OAuth token request failed", "[masked] is wrong"])
        .never_says("wrong-value-0123");
}

#[test]
fn client_credentials_without_a_client_register_one() {
    let remote = Protected::new(&[], "grant = 'client-credentials'", ECHO);
    remote.project.run(&[]).exits(0).statuses("PASS");
    assert_eq!(remote.sent("token", "client_id"), ["registered"]);
}

#[test]
fn a_private_key_signs_an_assertion_for_the_issuer() {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let pem = pair.serialize_pem();
    for key in ["key.pem", &pem, &pem.replace('\n', "\\n")] {
        let auth = "grant = 'client-credentials', client-id = 'known', private-key = '${env.PEM}'";
        let remote = Protected::new(&[], auth, ECHO);
        remote.project.write("key.pem", &pem);
        let run = remote.project.run_with(&[("PEM", key)], &[]);
        run.exits(0).statuses("PASS");
        assert_eq!(remote.sent("token", "client_secret"), [""]);

        let assertion = remote.sent("token", "client_assertion").remove(0);
        let (signed, signature) = assertion.rsplit_once('.').unwrap();
        let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, pair.public_key_raw())
            .verify(signed.as_bytes(), &decode(signature))
            .unwrap();
        let claims = decode(signed.split_once('.').unwrap().1);
        let claims: Value = serde_json::from_slice(&claims).unwrap();
        assert_eq!(claims["sub"], "known");
        assert_eq!(claims["aud"], remote.issuer());
    }
}

#[test]
fn a_server_that_the_runner_starts_gets_a_token_of_its_own() {
    let project = Project::with_suite(&["--oauth", "--http", "${port}"], ECHO);
    project.configure_server(&format!(
        "url = 'http://127.0.0.1:${{port}}/mcp'\nauth = {{ {REDIRECT} }}"
    ));
    project.write("suites/other.toml", ECHO);
    project.run(&["-j", "1"]).exits(0).statuses("PASS PASS");
    assert_eq!(project.log("token").len(), 2);
}

#[test]
fn a_server_that_asks_for_no_token_gets_none() {
    let project = Project::empty();
    let server = HttpServer::start(&project, &[]);
    project.write(
        "suites/suite.toml",
        table("open", &server.url, WITH_SECRET) + ECHO,
    );
    project.run(&[]).exits(0).statuses("PASS");
    for request in project.log("http") {
        assert!(request["headers"]["authorization"].is_null(), "{request}");
        assert_ne!(request["path"], "/token");
    }
}
