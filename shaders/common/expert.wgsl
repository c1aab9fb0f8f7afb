// The job of every kernel that fills a trace.

struct Job {
    parameters: vec4f,
    // The subject's place in `steps`, and its length.
    first_step: u32,
    step_count: u32,
    options: u32,
    lever: u32,
    // The lever's place in the subject's list of presses, and its length.
    first_press: u32,
    press_count: u32,
    // Places in `traces`, in `constants` (shared, then its own), and in `state`.
    trace: u32,
    table: u32,
    constants: u32,
    cursor: u32,
    state: u32,
    spare: u32,
}

@group(0) @binding(2) var<storage, read> jobs: array<Job>;

// The channel after the options' values is the log-probability of the outcome.
fn record(job: Job, step_index: u32, channel: u32, value: f32) {
    traces[job.trace + step_index * (job.options + 1u) + channel] = value;
}
