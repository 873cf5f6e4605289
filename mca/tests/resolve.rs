//! From files, variables and options to typed values and messages.

use std::fs;

use ironrail_mca::launch::{self, Variables};
use ironrail_mca::{Error, Registry, Settings, Source, by_priority, most_exclusive};
use tempfile::TempDir;

const SYSTEM: &str = "etc/ironrail-mca-params.conf";
const OVERRIDE: &str = "etc/ironrail-mca-params-override.conf";
const USER: &str = ".ironrail/mca-params.conf";
const BTLS: &[(&str, &str)] = &[("self", ""), ("sm", ""), ("verbs", "")];

/// A folder that is both the prefix and the home.
struct Site {
    root: TempDir,
    variables: Variables,
}

impl Site {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let variables = ["HOME", "IRONRAIL_PREFIX"].map(|name| (name.into(), root.path().into()));
        Self { root, variables: variables.into() }
    }

    fn write(&mut self, file: &str, text: &str) -> &mut Self {
        let path = self.root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if file.ends_with(".tune") {
            launch::hand_over(&mut self.variables, &[], &[path]);
        }
        self
    }

    fn settings(&self) -> Settings {
        launch::settings(&self.variables).unwrap()
    }
}

fn registry(pairs: &[(&str, &str)]) -> Registry {
    let mut settings = Settings::new();
    for (name, value) in pairs {
        settings.set(name, value);
    }
    Registry::new(settings)
}

fn errors(registry: &Registry) -> Vec<String> {
    match registry.check() {
        Err(Error::Invalid(lines)) => lines,
        other => panic!("expected bad values, got {other:?}"),
    }
}

fn eager_limit(registry: &mut Registry) -> usize {
    registry.scope("btl", "sm").size("eager_limit", 4096).range(0..=1 << 20).inherit().get()
}

#[test]
fn each_source_outranks_the_one_below() {
    let mut site = Site::new();
    let seen = |settings: Settings| {
        let (text, source) = settings.get("a").unwrap();
        (text.to_owned(), source.clone())
    };
    assert!(site.settings().get("a").is_none());
    let found = seen(site.write(SYSTEM, "\na = 6").settings());
    assert!(matches!(found, (text, Source::SystemFile(at)) if text == "6" && at.line == 2));
    assert_eq!(seen(site.write(USER, "a = 5").settings()).0, "5");
    assert_eq!(seen(site.write("x.tune", "--mca a 4").settings()).0, "4");
    site.variables.insert("IRONRAIL_MCA_a".into(), "3".into());
    assert_eq!(seen(site.settings()), ("3".into(), Source::Environment));
    launch::hand_over(&mut site.variables, &[("a".into(), "2=2".into())], &[]);
    assert_eq!(seen(site.settings()), ("2=2".into(), Source::CommandLine));
    assert_eq!(seen(site.settings().set("a", 1).clone()), ("1".into(), Source::Program));
    assert_eq!(seen(site.write(OVERRIDE, "a = 0").settings().set("a", 1).clone()).0, "0");
}

#[test]
fn the_specific_name_wins_except_against_the_override_file() {
    let mut site = Site::new();
    site.write(SYSTEM, "btl_vader_eager_limit = 1k");
    let mut settings = site.settings();
    settings.set("btl_eager_limit", "2k");
    assert_eq!(eager_limit(&mut Registry::new(settings)), 1024);

    let mut registry = Registry::new(site.write(OVERRIDE, "btl_eager_limit = 3k").settings());
    assert_eq!(eager_limit(&mut registry), 3072);
    let listed = registry.parameters().find(|p| p.name == "btl_sm_eager_limit").unwrap();
    assert_eq!((listed.default.as_str(), listed.value.as_str()), ("4096", "3072"));
    assert!(matches!(listed.source, Source::OverrideFile(_)));
    assert!(registry.warnings().is_empty());
}

#[test]
fn devices_and_ports_have_values_of_their_own() {
    let mut registry = registry(&[
        ("btl_openib_latency_mlx4_0", "2"),
        ("btl_verbs_latency_mlx4_0:1", "3"),
        ("btl_verbs_latency_probe", "off"),
    ]);
    let mut scope = registry.scope("btl", "verbs");
    let latency = scope.int("latency", 1).get_each();
    assert!(!scope.flag("latency_probe", true).get());
    assert_eq!(
        [latency.get("mlx4_0", 1), latency.get("mlx4_0", 2), latency.get("rxe0", 1)],
        [3, 2, 1]
    );
    assert_eq!(latency.get_set("rxe0", 1), None);
    registry.check().unwrap();
    assert!(registry.warnings().is_empty());
}

#[test]
fn a_tune_file_has_options_and_the_last_wins() {
    let mut site = Site::new();
    let text = "-mca btl ^tcp,openib --mca btl_sm_eager_limit \"8192\"\n\
                --mca btl_sm_eager_limit 0x4000\n-x A=2 -x HOME\nlog = ~/log";
    let settings = site.write("x.tune", text).settings();
    assert_eq!(launch::exports(&settings), ["A=2", "HOME"]);
    assert_eq!(settings.get("log").unwrap().0, site.root.path().join("log").to_str().unwrap());
    let mut registry = Registry::new(settings);
    let filter = registry.components("btl", BTLS);
    assert!(filter.allows("sm") && !filter.names("sm") && !filter.allows("verbs"));
    assert_eq!(eager_limit(&mut registry), 0x4000);
    registry.check().unwrap();
}

#[test]
fn all_mistakes_come_at_once_with_their_lines() {
    let text = "nonsense\nbtl = self,^sm\nbtl_sm_eager_limit = 64 kilobytes please\n\
                btl_eager_limit = 1g\nbtl_sm_slots = 3\nbtl_sm_eagre_limit = 1";
    let mut registry = Registry::new(Site::new().write(USER, text).settings());
    registry.components("btl", BTLS);
    assert_eq!(eager_limit(&mut registry), 4096);
    let mut scope = registry.scope("btl", "sm");
    assert_eq!(scope.size("slots", 4).get_set(), Some(3));
    scope.reject("slots", "expected a power of two");
    let lines = errors(&registry);
    let expected =
        [(1, "name = value"), (2, "either"), (3, "4k"), (4, "0 to 1048576"), (5, "power")];
    assert_eq!(lines.len(), expected.len(), "{lines:?}");
    for (line, advice) in expected {
        let at = format!("mca-params.conf:{line}: ");
        assert!(lines.iter().any(|text| text.contains(&at) && text.contains(advice)), "{lines:?}");
    }
    assert!(registry.warnings()[0].ends_with(
        ":6: there is no parameter btl_sm_eagre_limit; did you mean btl_sm_eager_limit?"
    ));
}

#[test]
fn strictness_refuses_misspellings_but_not_open_mpi_names() {
    let foreign = [("mca_base_strict", "Yes"), ("mtl", "^ofi"), ("btl_uct_eager_limit", "1")];
    let mut tolerant = registry(&foreign);
    eager_limit(&mut tolerant);
    tolerant.check().unwrap();
    assert!(matches!(&tolerant.warnings()[..], [note] if !note.contains("did you mean")));

    let mut strict = registry(&[foreign[0], ("btl_sm_eager_limt", "1")]);
    eager_limit(&mut strict);
    assert!(errors(&strict)[0].contains("did you mean btl_sm_eager_limit?"));
}

#[test]
fn an_include_list_names_only_known_components() {
    let filter = registry(&[("btl", "self vader")]).components("btl", BTLS);
    assert!(filter.names("sm") && !filter.allows("verbs"));
    let mut unknown = registry(&[("btl", "self,smm")]);
    unknown.components("btl", BTLS);
    assert!(errors(&unknown)[0].ends_with("no btl component `smm`; choose from self, sm, verbs"));
}

#[test]
fn a_choice_takes_boolean_spellings() {
    let choices = [("auto", None), ("true", Some(true)), ("false", Some(false))];
    for (text, expected) in [("AUTO", None), ("1", Some(true)), ("No", Some(false))] {
        let mut registry = registry(&[("mpi_leave_pinned", text)]);
        let chosen = registry.scope("mpi", "").choice("leave_pinned", None, &choices).get_set();
        assert_eq!(chosen, Some(expected));
    }
}

#[test]
fn huge_and_missing_files_are_refused() {
    let mut site = Site::new();
    site.write("x.tune", &"#".repeat((1 << 20) + 1));
    assert!(matches!(launch::settings(&site.variables), Err(Error::TooLarge(_))));
    fs::remove_file(site.root.path().join("x.tune")).unwrap();
    assert!(matches!(launch::settings(&site.variables), Err(Error::Unreadable { .. })));
}

#[test]
fn selection() {
    assert_eq!(by_priority([(1, 'a'), (5, 'b'), (5, 'c')]), Some('b'));
    assert_eq!(most_exclusive([(0, 'a'), (9, 'b'), (2, 'c'), (9, 'd')]), ['b', 'd']);
}
