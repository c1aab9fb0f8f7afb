// What both forms of the changepoint filter share (equations 8 to 18). Twin: `src/model/experts/changepoint`.
// A prior is lambda, alpha and beta.

// The probability of no changepoint in some time, its logarithm, and that of one or more (equation 9).
struct Odds {
    stay: f32,
    log2_stay: f32,
    change: f32,
}

// Negative seconds stand for a belief that has been reset.
fn odds_over(lambda: f32, seconds: f32) -> Odds {
    let x = select(lambda * seconds, 1e9, seconds < 0.0);
    let y = min(x, 1.0);
    let higher = 1.0 / 24.0 - y * (1.0 / 120.0 - y * (1.0 / 720.0 - y * (1.0 / 5040.0)));
    let series = y * (1.0 - y * (0.5 - y * (1.0 / 6.0 - y * higher)));
    let stay = small_exp(-x);
    return Odds(select(stay, 1.0 - series, x < 0.3), -x * LOG2_E, select(1.0 - stay, series, x < 0.3));
}

// A lever's value, this long after a press that left its reward probability at `mean`.
fn value_after(prior: vec3f, mean: f32, seconds: f32) -> f32 {
    let odds = odds_over(prior.x, seconds);
    return odds.stay * mean + odds.change * (prior.y / (prior.y + prior.z));
}

fn press_step(job: Job, press: u32) -> u32 {
    return cell(job, PRESS_STEP, job.first_press + press);
}

fn press_since(job: Job, press: u32) -> f32 {
    if press >= job.press_count {
        return -1.0;
    }
    return cell_number(job, PRESS_SINCE, job.first_press + press);
}

// How many steps the forecasts of the lever's first presses serve. One more than it has serves all.
fn steps_through(job: Job, presses: u32) -> u32 {
    if presses == 0u || presses > job.press_count {
        return select(job.step_count, 0u, presses == 0u);
    }
    return press_step(job, presses - 1u) + 1u;
}
