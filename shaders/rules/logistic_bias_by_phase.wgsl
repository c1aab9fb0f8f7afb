// What each phase's bias, and stickiness, multiply.
fn features(flags: u32, moment: Moment) -> vec3f {
    let late = 2.0 * f32(has(flags, SECOND_PHASE));
    return vec3f(2.0 - late, late, previous_choice(flags));
}
