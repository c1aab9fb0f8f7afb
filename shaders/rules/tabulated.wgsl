// A plane's scores, as histograms times a table of each node's log-probabilities. Twin: `Tabulated::score`.
//
// A thread makes eight cells of eight points. Details: the nodes of one choice, the points, and the plane's cells.
// `constants` holds each node's row in tiles of 64 cells, in which a thread's own lie together.

// The quads of `histogram.wgsl`'s header.
const HEADER = 1u;
// Neighbouring threads take this many sets of cells, of this many sets of points.
const LANES = 8u;
const POINT_SETS = 4u;

fn four_quads(at: vec4u) -> mat4x4f {
    return mat4x4f(state_quads[at.x], state_quads[at.y], state_quads[at.z], state_quads[at.w]);
}

fn four_rows(first: u32, apart: u32) -> mat4x4f {
    let at = first + vec4u(0u, 1u, 2u, 3u) * apart;
    return mat4x4f(constant_quads[at.x], constant_quads[at.y], constant_quads[at.z], constant_quads[at.w]);
}

fn plus_products(before: mat4x4f, rows: mat4x4f, weights: mat4x4f) -> mat4x4f {
    return mat4x4f(
        plus_product(before[0], rows, weights[0]),
        plus_product(before[1], rows, weights[1]),
        plus_product(before[2], rows, weights[2]),
        plus_product(before[3], rows, weights[3]),
    );
}

fn store_cells(point: u32, first: u32, scores: vec4f) {
    for (var index = 0u; index < 4u; index++) {
        if point < launch.details.y && first + LANES * index < launch.details.z {
            results[point * launch.details.z + first + LANES * index] = scores[index];
        }
    }
}

fn store(points: vec4u, first: u32, scores: mat4x4f) {
    store_cells(points.x, first, scores[0]);
    store_cells(points.y, first, scores[1]);
    store_cells(points.z, first, scores[2]);
    store_cells(points.w, first, scores[3]);
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let job = launch.first_job + id.x;
    if job >= launch.end_job {
        return;
    }
    let node_quads = launch.details.x / 4u;
    let tiles = (launch.details.z + 63u) / 64u;
    let lane = job % LANES;
    let tile = job / (LANES * POINT_SETS) % tiles;
    let points = 8u * (job / LANES % POINT_SETS + job / (LANES * POINT_SETS * tiles) * POINT_SETS) + vec4u(0u, 1u, 2u, 3u);
    let early = min(points, vec4u(launch.details.y - 1u)) * (HEADER + 4u * node_quads);
    let late = min(points + 4u, vec4u(launch.details.y - 1u)) * (HEADER + 4u * node_quads);
    // Weights outside a point's own range are 0, so its neighbours change none of its sums.
    let least = min(transpose(four_quads(early))[2], transpose(four_quads(late))[2]);
    let greatest = max(transpose(four_quads(early))[3], transpose(four_quads(late))[3]);
    let start = u32(min(min(least.x, least.y), min(least.z, least.w))) / 4u;
    let end = u32(max(max(greatest.x, greatest.y), max(greatest.z, greatest.w))) / 4u + 1u;

    var sums = array<mat4x4f, 4>();
    var spent = 80u;
    for (var term = 2u * start; term < 2u * end; term++) {
        let quad = term / 2u + term % 2u * node_quads;
        let row = ((4u * quad * tiles + tile) * LANES + lane) * 2u;
        let near = four_rows(row, 2u * LANES * tiles);
        let far = four_rows(row + 1u, 2u * LANES * tiles);
        let first = four_quads(early + HEADER + quad);
        let second = four_quads(late + HEADER + quad);
        sums[0] = plus_products(sums[0], near, first);
        sums[1] = plus_products(sums[1], far, first);
        sums[2] = plus_products(sums[2], near, second);
        sums[3] = plus_products(sums[3], far, second);
        spent += 4u;
    }
    let first_cell = 64u * tile + lane;
    store(points, first_cell, sums[0]);
    store(points, first_cell + 4u * LANES, sums[1]);
    store(points + 4u, first_cell, sums[2]);
    store(points + 4u, first_cell + 4u * LANES, sums[3]);
    report(true, spent);
}
