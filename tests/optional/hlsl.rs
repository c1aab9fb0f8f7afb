//! Every shader as DirectX 12 gets it, under glslang's compiler of HLSL.

use std::process::Command;

use libtest_mimic::Trial;
use mbefit::engine::gpu::{shaders, source};
use regex_lite::Regex;

use crate::common::shaders::{to_hlsl, validated};

const COMPILER: &str = "glslangValidator";

pub fn trials() -> Vec<Trial> {
    let is_installed = Command::new(COMPILER).arg("-v").output().is_ok();
    let available = is_installed || std::env::var_os("MBEFIT_REQUIRE_COMPILERS").is_some();
    vec![crate::trial("hlsl::every_shader_compiles", available, every_shader_compiles)]
}

/// glslang lacks HLSL's cast of 0 to an array, so such arrays are left unset.
fn without_array_casts(text: &str) -> String {
    let [returned, assigned] =
        [r"return \((\w+)(\[[\[\]\d]+)\)0;", r" = \(\w+\[[\[\]\d]+\)0;"].map(|one| Regex::new(one).unwrap());
    assigned.replace_all(&returned.replace_all(text, "$1 unset$2; return unset;"), ";").into()
}

fn compile(text: &str, entry: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shader.hlsl"), without_array_casts(text)).unwrap();
    let flags = ["-D", "-V", "-Od", "-S", "comp", "-e", entry, "shader.hlsl"];
    let output = Command::new(COMPILER).current_dir(&folder).args(flags).output().expect("glslang is installed");
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stdout).into()) }
}

fn every_shader_compiles() {
    for shader in shaders() {
        let (module, info) = validated(&shader.name, &source(&shader));
        let (text, entries) = to_hlsl(&module, &info);
        for entry in entries {
            assert_eq!(compile(&text, &entry), Ok(()), "{}", shader.name);
            assert!(compile(&text.replacen("uint ", "unit ", 1), &entry).is_err());
        }
    }
}
