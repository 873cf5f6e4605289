//! Makes modules of the Rust blocks in the README and on the manual's Rust page.

use std::path::Path;
use std::{env, fs};

fn main() {
    let (mut programs, mut table, mut tests) = (String::new(), String::new(), String::new());
    for (page, path) in [("readme", "../README.md"), ("rust", "../docs/rust.md")] {
        println!("cargo::rerun-if-changed={path}");
        let text = fs::read_to_string(path).expect("the page exists");
        let blocks = text.split("```").skip(1).step_by(2);
        for (index, code) in blocks.filter_map(|block| block.strip_prefix("rust\n")).enumerate() {
            let name = format!("{page}_{index}");
            if code.contains("#[ironrail::test") {
                tests += &format!("mod {name} {{ {code} }}\n");
            } else {
                programs +=
                    &format!("mod {name} {{ {code} pub(super) fn run() {{ main().unwrap() }} }}\n");
                table += &format!("({name:?}, {name}::run),");
            }
        }
    }
    programs += &format!("const PROGRAMS: &[(&str, fn())] = &[{table}];\n");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    for (name, text) in [("manual_programs.rs", programs), ("manual_tests.rs", tests)] {
        fs::write(Path::new(&folder).join(name), text).expect("the folder is writable");
    }
}
