//! These tests cover the rules for skills, which need no server.

use crate::support::{Project, Run};

const GOOD: &str = "---\nname: my-skill\ndescription: Helps.\n---\nDo it.\n";

fn check(project: &Project) -> Run {
    project.run_with(
        &[(
            "HOME",
            project.root.with_file_name("home").to_str().unwrap(),
        )],
        &["check"],
    )
}

fn skill(dir: &str, text: &str) -> Project {
    let project = Project::empty();
    project.write(format!("skills/{dir}/SKILL.md"), text);
    project
}

#[test]
fn front_matter_is_validated() {
    let named = |name: &str| (name.to_owned(), GOOD.replace("my-skill", name));
    let changed = |old: &str, new: &str| ("my-skill".to_owned(), GOOD.replacen(old, new, 1));
    for (rules, (dir, text), expected_text) in [
        (
            &["skill-front-matter"][..],
            changed("---\n", ""),
            "first line",
        ),
        (
            &["skill-front-matter"],
            changed("---\nDo", "Do"),
            "no closing",
        ),
        (
            &["skill-front-matter"],
            changed("Helps.", "Use when: asked"),
            "line 3",
        ),
        (&["skill-name"], named("My-skill"), "lowercase"),
        (&["skill-name"], named("my--skill"), "single hyphens"),
        (&["skill-name"], named("skill-"), "single hyphens"),
        (&["skill-name"], named(&"a".repeat(65)), "65 characters"),
        (
            &["skill-name"],
            changed("my-skill", "other"),
            "does not match its directory",
        ),
        (
            &["skill-description"],
            changed("Helps.", "''"),
            "no `description`",
        ),
        (
            &["skill-description"],
            changed("Helps.", &"é".repeat(1025)),
            "1025 characters",
        ),
        (
            &["skill-name", "skill-description"],
            changed("name: my-skill\ndescription: Helps.\n", ""),
            "no `name`",
        ),
        (&[], named(&"a".repeat(64)), "1 skill"),
        (&[], named("42"), "1 skill"),
        (&[], changed("Helps.", &"é".repeat(1024)), "1 skill"),
        (
            &[],
            changed(
                "Helps.",
                ">\n  Use when: asked,\n  and later.\nmetadata: {a: [1]}",
            ),
            "1 skill",
        ),
        (
            &[],
            (
                "my-skill".to_owned(),
                format!("\u{feff}{}", GOOD.replace('\n', "\r\n")),
            ),
            "1 skill",
        ),
    ] {
        let mut rules = rules.to_vec();
        rules.sort();
        check(&skill(&dir, &text))
            .finds(&rules)
            .exits(i32::from(!rules.is_empty()))
            .says(expected_text);
    }
}

#[test]
fn ignored_and_third_party_skills_are_skipped() {
    let project = skill("my-skill", GOOD);
    project
        .write(".gitignore", "/installed")
        .write("vendor/.git", "");
    for dir in ["installed", "node_modules/x", "vendor"] {
        project.write(format!("{dir}/bad/SKILL.md"), "");
    }
    check(&project)
        .exits(0)
        .says("1 skill and 0 plugin manifests");
}

#[test]
fn manifest_paths_must_exist() {
    let project = skill("my-skill", GOOD);
    for (manifest, expected_text) in [
        (
            r#"{"skills": "./gone/"}"#,
            Some("`skills` refers to `./gone/`, which does not exist"),
        ),
        (
            r#"{"rules": ["skills", "../project"]}"#,
            Some("not a path within the plugin"),
        ),
        ("{\n,}", Some("on line 2")),
        (
            r#"{"skills": ["./skills/*"], "logo": "https://a.invalid/x.png", "mcpServers": {"a": {}}}"#,
            None,
        ),
    ] {
        let run = check(project.write(".cursor-plugin/plugin.json", manifest));
        match expected_text {
            Some(expected_text) => run.exits(1).finds(&["plugin-manifest"]).says(expected_text),
            None => run.exits(0).finds(&[]),
        };
    }
}

#[test]
fn a_plugins_copy_must_match_its_source() {
    for (manifest, copy) in [
        (".cursor-plugin", ".cursor-plugin/skills"),
        ("plugin/.cursor-plugin", "plugin/skills"),
    ] {
        let project = skill("my-skill", GOOD);
        project.write(format!("{manifest}/plugin.json"), "{}");
        let copy = format!("{copy}/my-skill/SKILL.md");
        check(project.write(&copy, GOOD.replace('\n', "\r\n"))).exits(0);
        check(project.write(&copy, format!("{GOOD}More.")))
            .exits(1)
            .finds(&["skill-copy"])
            .says(&format!(
                "{copy}: this copy differs from skills/my-skill/SKILL.md"
            ));
    }

    let project = Project::empty();
    for plugin in ["one", "two"] {
        project
            .write(format!("{plugin}/.cursor-plugin/plugin.json"), "{}")
            .write(
                format!("{plugin}/skills/my-skill/SKILL.md"),
                format!("{GOOD}{plugin}"),
            );
    }
    check(&project).exits(0);
}

#[test]
fn an_agents_stale_copy_is_a_warning() {
    let project = skill("my-skill", GOOD);
    let cached = "../home/.openhands/cache/skills/repository/skills/my-skill/SKILL.md";
    check(
        project
            .write(cached, GOOD)
            .write("../home/.claude/skills/unrelated/SKILL.md", ""),
    )
    .exits(0)
    .finds(&[]);
    check(project.write(cached, "old"))
        .exits(0)
        .finds(&["skill-cache"])
        .says(".openhands/cache");
}
