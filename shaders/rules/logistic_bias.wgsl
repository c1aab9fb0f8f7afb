// What bias and stickiness multiply.
fn features(flags: u32, moment: Moment) -> vec3f {
    return vec3f(2.0, previous_choice(flags), 0.0);
}
