//! Every shader is valid, stays within WebGPU's default limits, and translates for Vulkan, Metal and DirectX 12.

use mbefit::engine::gpu::{shaders, source};
use naga::back::{msl, spv};

use crate::common::shaders::{to_hlsl, validated};

#[test]
fn shaders_translate_for_every_backend() {
    assert!(shaders().len() >= 12);
    for shader in shaders() {
        let name = &shader.name;
        let (module, info) = validated(name, &source(&shader));

        let shared = module.global_variables.iter().filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 =
            shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16)).sum();
        assert!(bytes <= 16_384, "{name} takes {bytes} bytes of workgroup memory");

        assert!(!spv::write_vec(&module, &info, &Default::default(), None).unwrap().is_empty());
        let options = msl::Options { lang_version: (2, 1), ..Default::default() };
        let (metal, translation) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(metal.contains("kernel void") && translation.entry_point_names.iter().all(Result::is_ok), "{name}");
        assert!(to_hlsl(&module, &info).0.contains("numthreads"), "{name}");
    }
}
