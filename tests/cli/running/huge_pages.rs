//! This test checks that the runner does not change the transparent huge pages setting.

use nix::sys::prctl::{get_thp_disable, set_thp_disable};

use crate::support::{ECHO, FAULTY, Project, case};

#[test]
fn servers_and_commands_inherit_the_setting_of_the_parent() {
    let project = Project::empty();
    let script = "cp /proc/self/status server && exec \"$0\"";
    project.write(
        "suites/suite.toml",
        format!(
            "[[server]]\nname = 'it'\ncommand = 'sh'\nargs = ['-c', '{script}', {:?}]\n{ECHO}{}",
            *FAULTY,
            case("status", "run = 'cp /proc/self/status command'"),
        ),
    );
    let setting = |status: &str| {
        let line = status.lines().find(|line| line.starts_with("THP_enabled"));
        line.expect("the kernel shows the setting").to_owned()
    };

    // The setting belongs to the whole test process. No other test depends on it.
    let original = get_thp_disable().unwrap();
    for disabled in [true, false] {
        set_thp_disable(disabled).unwrap();
        let own = setting(&std::fs::read_to_string("/proc/self/status").unwrap());
        project.run(&[]).exits(0).statuses("PASS PASS");
        for child in ["server", "command"] {
            assert_eq!(setting(&project.read(child)), own, "{child}");
        }
    }
    set_thp_disable(original).unwrap();
}
