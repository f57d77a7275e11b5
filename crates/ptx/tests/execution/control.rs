//! Random control-flow graphs whose phis permute their values: swaps, lost copies, critical edges, irreducible loops
//! and switches all come up.

use std::fmt::Write;

use fastrand::Rng;

use super::Suite;

/// The types of the phis of each block. They are interchangeable in threes, and 64 bits each.
const TYPES: [&str; 6] = ["i64", "i64", "i64", "<2 x i32>", "<2 x i32>", "<2 x i32>"];

#[test]
fn phis_take_their_values_at_once() {
    let mut suite = Suite::new(64);
    suite.take_inputs(6, |random| (0..8).map(|_| random.u8(..)).collect());
    for seed in 0..80 {
        suite.add(graph(&mut Rng::with_seed(seed)));
    }
    suite.check(&["sm_70", "sm_90"]);
}

/// Block `count` is the exit. Each block can go to the next, and goes only forward once the fuel has run out.
fn graph(random: &mut Rng) -> String {
    let count = random.usize(1..7);
    let successors = Vec::from_iter((0..count).map(|block| match random.u8(..4) {
        0 => (0..random.usize(2..12)).map(|_| random.usize(block + 1..=count)).chain([block + 1]).collect(),
        1 => vec![block + 1, random.usize(block + 1..=count)],
        _ => vec![block + 1, random.usize(..=block)],
    }));
    let mut text =
        "entry:\n%seed = load i64, ptr %in\n%pair = bitcast i64 %seed to <2 x i32>\nbr label %b0\n".to_owned();
    for block in 0..=count {
        let predecessors = Vec::from_iter((0..count).filter(|&from| successors[from].contains(&block)));
        let phi = |name: String, ty: &str, first: &str, value: &mut dyn FnMut(usize) -> String| {
            let mut incoming = Vec::from_iter((block == 0).then(|| format!("[{first}, %entry]")));
            for &from in &predecessors {
                let edges = successors[from].iter().filter(|&&to| to == block).count();
                incoming.extend(vec![format!("[{}, %b{from}]", value(from)); edges]);
            }
            format!("{name} = phi {ty} {}\n", incoming.join(", "))
        };
        text +=
            &format!("b{block}:\n{}", phi(format!("%fuel{block}"), "i32", "30", &mut |from| format!("%left{from}")));
        for (slot, ty) in TYPES.into_iter().enumerate() {
            let first = ["%seed", "1", "2", "%pair", "zeroinitializer", "<i32 3, i32 4>"][slot];
            text += &phi(format!("%v{block}.{slot}"), ty, first, &mut |from| match random.usize(..4) {
                3 => format!("%{}{from}", if slot < 3 { "mixed" } else { "turned" }),
                other => format!("%v{from}.{}", slot / 3 * 3 + other),
            });
        }
        if block < count {
            text += &block_body(random, block, &successors[block]);
        }
    }
    for (slot, ty) in TYPES.into_iter().enumerate() {
        writeln!(
            text,
            "%at{slot} = getelementptr i64, ptr %out, i64 {slot}\nstore {ty} %v{count}.{slot}, ptr %at{slot}"
        )
        .unwrap();
    }
    // The first block dominates the exit, so this is a use of a phi after its loop.
    text + "%after = getelementptr i64, ptr %out, i64 6\nstore i64 %v0.1, ptr %after"
}

fn block_body(random: &mut Rng, block: usize, successors: &[usize]) -> String {
    let body = "%leftN = sub i32 %fuelN, 1\n%bitsN = bitcast <2 x i32> %vN.3 to i64\n%sumN = add i64 %vN.0, %bitsN
        %scaledN = mul i64 %sumN, 6364136223846793005\n%mixedN = xor i64 %scaledN, %vN.2
        %turnedN = shufflevector <2 x i32> %vN.4, <2 x i32> %vN.5, <2 x i32> <i32 1, i32 2>
        %clockN = sext i32 %fuelN to i64\n%noiseN = mul i64 %clockN, -7046029254386353131\n%diceN = add i64 %noiseN, %mixedN
        %keyN = ashr i64 %diceN, 60\n%fueledN = icmp sgt i32 %fuelN, 0\n%luckyN = icmp slt i64 %keyN, 5
        %goN = and i1 %fueledN, %luckyN\n%stayN = xor i1 %goN, true\n";
    let end = match *successors {
        [next, other] if random.bool() => format!("br i1 %goN, label %b{other}, label %b{next}\n"),
        [next, other] => format!("br i1 %stayN, label %b{next}, label %b{other}\n"),
        _ => {
            let mut keys = Vec::from_iter(-8..8);
            random.shuffle(&mut keys);
            let cases = keys.iter().zip(&successors[1..]).map(|(key, to)| format!("i64 {key}, label %b{to} "));
            format!("switch i64 %keyN, label %b{} [{}]\n", successors[0], String::from_iter(cases))
        }
    };
    (body.to_owned() + &end).replace('N', &block.to_string())
}
