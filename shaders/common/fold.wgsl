// Folds scores of shape (before, kept, after, inner) over `before` and `after`. Twin: `Folded::of`.
// Each job's state is its cursor, its peak, and its sum of exp(score - peak).

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let job = launch.first_job + id.x;
    if job >= launch.end_job {
        return;
    }
    let kept = launch.shape.y;
    let after = launch.shape.z;
    let inner = launch.shape.w;
    let count = launch.shape.x * after;
    let start = state[3u * job];
    let end = min(start + launch.budget, count);
    var peak = select(recall(3u * job + 1u), -3e38, start == 0u);
    var share = recall(3u * job + 2u);
    for (var term = start; term < end; term++) {
        let score = results[((term / after * kept + job / inner) * after + term % after) * inner + job % inner];
        let ratio = small_exp(-abs(score - peak));
        share = select(share + ratio, share * ratio + 1.0, score > peak);
        peak = max(peak, score);
    }
    state[3u * job] = end;
    remember(3u * job + 1u, peak);
    remember(3u * job + 2u, share);
    report(end == count, end - start);
}
