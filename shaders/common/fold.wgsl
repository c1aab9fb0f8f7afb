// Folds runs along the middle axis of a tensor into their peak and their sum of exp(term - peak).
// Twin: `src/engine/fold.rs`.
//
// Shape: before, along, after, and the length of a run. Details: where the masses go in `state`; and where they come
// from, if the third is 1. Otherwise the tensor is the scores in `results`.

fn mass_at(index: u32) -> vec2f {
    if launch.details.z == 0u {
        return vec2f(results[index], 1.0);
    }
    return vec2f(recall(launch.details.y + 2u * index), recall(launch.details.y + 2u * index + 1u));
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let job = launch.first_job + id.x;
    if job >= launch.end_job {
        return;
    }
    let along = launch.shape.y;
    let after = launch.shape.z;
    let run = launch.shape.w;
    let runs = (along + run - 1u) / run;
    let start = job / after % runs * run;
    let first = (job / after / runs * along + start) * after + job % after;
    let count = min(run, along - start);
    var peak = -3e38;
    var share = 0.0;
    // Four loads at a time, since their latency is all that this kernel costs.
    for (var term = 0u; term < count; term += 4u) {
        let terms = term + vec4u(0u, 1u, 2u, 3u);
        let at = first + min(terms, vec4u(count - 1u)) * after;
        let four = transpose(mat4x2f(mass_at(at.x), mass_at(at.y), mass_at(at.z), mass_at(at.w)));
        let top = max(peak, max(max(four[0].x, four[0].y), max(four[0].z, four[0].w)));
        let shares = select(vec4f(), four[1], terms < vec4u(count));
        share = share * small_exp(peak - top) + dot(shares, small_exps(four[0] - top));
        peak = top;
    }
    remember(launch.details.x + 2u * job, peak);
    remember(launch.details.x + 2u * job + 1u, share);
    if id.x % WORKGROUP == 0u {
        atomicAdd(&account.reported, 1u);
    }
}
