//! Every shader under Tint, Chrome's compiler, which holds barriers to rules that naga does not check.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use mbefit::engine::gpu::{shaders, source};

/// Where `npm install` puts the package `webgpu`.
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/optional");

pub fn trials() -> Vec<Trial> {
    let is_installed =
        Path::new(FOLDER).join("node_modules/webgpu").exists() && Command::new("node").arg("-v").output().is_ok();
    let available = is_installed || std::env::var_os("MBEFIT_REQUIRE_COMPILERS").is_some();
    vec![crate::trial("tint::every_shader_compiles", available, every_shader_compiles)]
}

/// Tint's verdict on each text.
fn compile(texts: &[(&str, String)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut node = Command::new("node");
    node.current_dir(&folder).arg(Path::new(FOLDER).join("tint.mjs"));
    for (name, text) in texts {
        std::fs::write(folder.path().join(name), text).unwrap();
        node.arg(name);
    }
    let output = node.output().expect("node is installed");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn every_shader_compiles() {
    let shaders = shaders();
    let mut texts: Vec<_> = shaders.iter().map(|shader| (&*shader.name, source(shader))).collect();
    let (_, diffusion) = texts.iter().find(|(name, _)| *name == "diffusion").unwrap();
    texts.push(("broken", diffusion.replace("workgroupUniformLoad(&broadcast_word)", "broadcast_word")));
    let verdicts = compile(&texts);
    for (name, _) in &texts {
        let is_compiled = verdicts.lines().any(|line| line == format!("{name}: compiled"));
        assert_eq!(is_compiled, *name != "broken", "{name}\n{verdicts}");
    }
    assert!(verdicts.contains("uniform control flow"), "{verdicts}");
}
