// A point's traces, and their mixture (equations 19, 20). Twin: `src/model/mixture.rs`.

struct Item {
    // The rule's limits.
    start: vec3f,
    tolerance: f32,
    low: vec3f,
    // 1 - gamma, which f32 could not recover from gamma.
    forgetting: f32,
    high: vec3f,
    gain: f32,
    // The first expert's weight in phase 2; negative where the mixture goes on.
    lesion: f32,
    first_step: u32,
    step_count: u32,
    options: u32,
    // Places in `traces`. They are equal where there is one expert.
    first: u32,
    second: u32,
    spare: vec2u,
}

@group(0) @binding(2) var<storage, read> items: array<Item>;

// A cross lists its streamed traces, its held traces and its settings once each.
fn item_at(point: u32) -> Item {
    let lists = launch.shape;
    if lists.x == 0u {
        return items[point];
    }
    var item = items[lists.x + lists.y + point % lists.z];
    item.second = items[point / (max(lists.y, 1u) * lists.z)].second;
    item.first = item.second;
    if lists.y > 0u {
        item.first = items[lists.x + point / lists.z % lists.y].first;
    }
    return item;
}

// Where one step's values lie, and how they are weighted.
struct Moment {
    first: u32,
    second: u32,
    weight: f32,
    options: u32,
}

// Gives the moment before a step, and moves the first expert's lead past it.
fn advance(item: Item, step_index: u32, flags: u32, lead: ptr<function, f32>) -> Moment {
    let offset = step_index * (item.options + 1u);
    var moment = Moment(item.first + offset, item.second + offset, 0.0, item.options);
    if item.first == item.second {
        return moment;
    }
    let before = select(*lead, 0.0, has(flags, RESET));
    let lesioned = item.lesion >= 0.0 && has(flags, SECOND_PHASE);
    moment.weight = select(1.0 / (1.0 + exp(clamp(-before, -80.0, 80.0))), item.lesion, lesioned);
    *lead = before;
    if has(flags, LEARNED) {
        let evidence = traces[moment.first + item.options] - traces[moment.second + item.options];
        *lead += item.gain * evidence - item.forgetting * before;
    }
    return moment;
}

fn value(moment: Moment, option: u32) -> f32 {
    let second = traces[moment.second + option];
    return second + moment.weight * (traces[moment.first + option] - second);
}

// Q(left) - Q(right). Subtracting before mixing keeps the digits that the two have in common.
fn value_gap(moment: Moment) -> f32 {
    let second = traces[moment.second] - traces[moment.second + 1u];
    return second + moment.weight * ((traces[moment.first] - traces[moment.first + 1u]) - second);
}

fn previous_choice(flags: u32) -> f32 {
    return f32(has(flags, AFTER_LEFT)) - f32(has(flags, AFTER_RIGHT));
}
