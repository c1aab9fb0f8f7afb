// What bias and rest_logit multiply.
fn features(flags: u32, moment: Moment) -> mat2x3f {
    return mat2x3f(vec3f(1.0, -1.0, 0.0), vec3f(-1.0, -1.0, 0.0));
}
