//! Places topics on a map, so that those which share words lie together: t-SNE (van der Maaten and
//! Hinton 2008), with each topic drawn to its few nearest in proportion to their likeness.

const NEAREST: usize = 6;
const STEPS: usize = 200;

/// The topics' coordinates, from 0 to 1. `likeness` has a row for each of the `len` topics.
pub fn coordinates(likeness: &[f32], len: usize) -> Vec<[f32; 2]> {
    let mut links = Vec::new();
    for (own, row) in likeness.chunks_exact(len.max(1)).enumerate() {
        let mut others = Vec::from_iter((0..len).filter(|&other| other != own));
        others.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
        others.truncate(NEAREST);
        let total: f32 = others.iter().map(|&other| row[other] + 1e-3).sum();
        links.extend(others.iter().map(|&other| (own, other, (row[other] + 1e-3) / total / 2.0)));
    }
    // A small sunflower to start from.
    let start = |at: usize| {
        <[f32; 2]>::from((2.4 * at as f32).sin_cos()).map(|it| 1e-2 * it * (at as f32).sqrt())
    };
    let mut points = Vec::from_iter((0..len).map(start));
    let mut speeds = vec![[0.0; 2]; len];
    for step in 0..STEPS {
        let forces = forces(&points, &links, if step < STEPS / 4 { 4.0 } else { 1.0 });
        for ((point, speed), force) in points
            .as_flattened_mut()
            .iter_mut()
            .zip(speeds.as_flattened_mut())
            .zip(forces.as_flattened())
        {
            *speed = 0.8 * *speed + 0.5 * force;
            *point += *speed;
        }
    }
    for axis in 0..2 {
        let (low, high) = points
            .iter()
            .fold((f32::MAX, f32::MIN), |(low, high), it| (low.min(it[axis]), high.max(it[axis])));
        for point in &mut points {
            point[axis] = if high > low { (point[axis] - low) / (high - low) } else { 0.5 };
        }
    }
    points
}

fn forces(points: &[[f32; 2]], links: &[(usize, usize, f32)], pull: f32) -> Vec<[f32; 2]> {
    let between = |a: usize, b: usize| {
        let gap = [points[a][0] - points[b][0], points[a][1] - points[b][1]];
        (gap, 1.0 / (1.0 + gap[0] * gap[0] + gap[1] * gap[1]))
    };
    let push = |forces: &mut [[f32; 2]], a: usize, b: usize, gap: [f32; 2], by: f32| {
        forces[a] = [forces[a][0] + by * gap[0], forces[a][1] + by * gap[1]];
        forces[b] = [forces[b][0] - by * gap[0], forces[b][1] - by * gap[1]];
    };
    let mut forces = vec![[0.0; 2]; points.len()];
    let mut total = 1e-9;
    for a in 0..points.len() {
        for b in 0..a {
            let (gap, nearness) = between(a, b);
            push(&mut forces, a, b, gap, nearness * nearness);
            total += 2.0 * nearness;
        }
    }
    forces.as_flattened_mut().iter_mut().for_each(|force| *force *= points.len() as f32 / total);
    for &(a, b, weight) in links {
        let (gap, nearness) = between(a, b);
        push(&mut forces, a, b, gap, -pull * weight * nearness);
    }
    forces
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_topic_lies_nearest_to_one_of_its_own_group() {
        let likeness =
            Vec::from_iter((0..40 * 40).map(|at| if at / 40 % 5 == at % 5 { 0.5 } else { 0.01 }));
        let coordinates = super::coordinates(&likeness, 40);
        let distance = |a: usize, b: usize| {
            (coordinates[a][0] - coordinates[b][0]).hypot(coordinates[a][1] - coordinates[b][1])
        };
        for own in 0..40 {
            let nearest = (0..40)
                .filter(|&it| it != own)
                .min_by(|&a, &b| distance(own, a).total_cmp(&distance(own, b)));
            assert_eq!(nearest.unwrap() % 5, own % 5);
        }
    }
}
