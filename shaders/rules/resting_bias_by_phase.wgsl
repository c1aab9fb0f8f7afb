// What each phase's bias, and rest_logit, multiply.
fn features(flags: u32, moment: Moment) -> mat2x3f {
    let late = f32(has(flags, SECOND_PHASE));
    return mat2x3f(vec3f(1.0 - late, late, -1.0), vec3f(late - 1.0, -late, -1.0));
}
