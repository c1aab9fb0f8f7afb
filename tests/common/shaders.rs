//! Shaders as naga reads and translates them.

use naga::Module;
use naga::back::hlsl;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

pub fn validated(name: &str, text: &str) -> (Module, ModuleInfo) {
    let module =
        naga::front::wgsl::parse_str(text).unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(text)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(text))))
}

/// The text that DirectX 12 gets, and its entry points.
pub fn to_hlsl(module: &Module, info: &ModuleInfo) -> (String, Vec<String>) {
    let mut text = String::new();
    let written = hlsl::Writer::new(&mut text, &Default::default(), &Default::default()).write(module, info, None);
    (text, written.unwrap().entry_point_names.into_iter().map(Result::unwrap).collect())
}
