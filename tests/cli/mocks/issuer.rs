//! These tests call the endpoints of a mock with `issuer = true`.

use super::project;
use crate::support::table::{assert_results, suite};

/// The challenge and the verifier are the example of RFC 7636.
const AUTHORIZE: &str = r#"| tool = "fetch"; args.path = "/authorize?response_type=code&client_id=c&redirect_uri=http://127.0.0.1/back&state=s&scope=read&resource=http://127.0.0.1/mcp&code_challenge_method=S256&code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"; expect.json."$.headers.location".contains = "state=s"; capture.code = { text = 'code=([\w-]+)' }"#;
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const KEEP_TOKENS: &str =
    r#"capture = { access = "$.json.access_token", refresh = "$.json.refresh_token" }"#;

fn post(path: &str, form: &str, then: &str) -> String {
    format!(
        r#"| tool = "fetch"; args = {{ method = "POST", path = "{path}", headers.Content-Type = "application/x-www-form-urlencoded", body = "{form}" }}; {then} "#
    )
}

fn redeem(verifier: &str, then: &str) -> String {
    let form = format!(
        "grant_type=authorization_code&client_id=c&redirect_uri=http://127.0.0.1/back&code=${{code}}&code_verifier={verifier}"
    );
    post("/token", &form, then)
}

#[test]
fn issues_tokens_for_the_scopes_and_the_resource_that_were_asked_for() {
    let refused = r#"expect.json = { "$.status" = 400, "$.json.error" = "invalid_grant" }"#;
    let claims = r#"expect.json."$.json".includes = { active = true, scope = "read", aud = "http://127.0.0.1/mcp", iss = "${mock.api.url}" }"#;
    let inactive = r#"expect.json."$.json".equals = { active = false }"#;
    let introspect = post("/introspect", "token=${access}", claims);
    let login = format!("{AUTHORIZE} {}", redeem(VERIFIER, KEEP_TOKENS));
    let refresh = "grant_type=refresh_token&client_id=c&refresh_token=";
    let as_client =
        "grant_type=client_credentials&client_id=c&scope=read&resource=http://127.0.0.1/mcp";
    let keep_access = r#"capture.access = "$.json.access_token""#;
    let bodies = [
        r#"tool = "fetch"; args.path = "/.well-known/oauth-authorization-server"; expect.json."$.json".includes = { issuer = "${mock.api.url}", jwks_uri = "${mock.api.url}/jwks" }"#.to_owned(),
        format!("{login}{introspect}"),
        format!("{login}{}{introspect}", post("/token", &format!("{refresh}${{refresh}}"), keep_access)),
        format!("{}{introspect}", post("/token", as_client, keep_access)),
        format!("{login}{}", redeem(VERIFIER, refused)),
        format!("{AUTHORIZE} {}", redeem("wrong", refused)),
        post("/token", &format!("{refresh}unknown"), refused),
        format!("{login}{}", post("/introspect", "token=${access}x", inactive)),
        format!("route = {{ request.path = \"/token\", response.status = 503 }} {}", post("/token", as_client, r#"expect.json."$.status" = 503"#)),
    ];
    let mut rows = Vec::from_iter(bodies.iter().map(|body| (&**body, "PASS")));
    rows.push((
        r#"tool = "fetch"; args.path = "/userinfo""#,
        "FAIL no route matches it",
    ));
    let project = project("issuer = true", &suite(&rows));
    assert_results(&project.run(&[]), &rows);
}
