//! Seeded random damage: whatever still loads can be saved, and then stays the same.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::{full_model, tensors::sample_values};
use crate::proto::{Memory, decode_model, decode_value, encode_model, lay_out_value};

/// What to do, where, and with which byte.
type Edit = (u8, Index, u8);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    vec((0..8_u8, any::<Index>(), any::<u8>()), 1..4)
}

fn damaged(mut bytes: Vec<u8>, edits: &[Edit]) -> Vec<u8> {
    for &(kind, place, byte) in edits {
        let at = place.index(bytes.len());
        let end = bytes.len().min(at + usize::from(byte % 16));
        match kind {
            0 => bytes.insert(at, byte),
            1 => bytes.truncate(at + 1),
            2 => bytes.extend_from_within(at..),
            // The largest numbers and lengths.
            3 => bytes[at..end].fill(0xff),
            4 => bytes.copy_within(at..end, at / 2),
            _ => bytes[at] = byte,
        }
    }
    bytes
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn damaged_models_never_panic(edits in edits()) {
        if let Ok(model) = decode_model(&damaged(encode_model(&full_model())?, &edits)) {
            let saved = encode_model(&model)?;
            prop_assert_eq!(encode_model(&decode_model(&saved)?)?, saved);
        }
    }

    #[test]
    fn damaged_values_never_panic(choice: Index, edits in edits()) {
        let intact = choice.get(&sample_values()).clone();
        let (bytes, ty) = (lay_out_value(&intact, "v")?.into_vec()?, intact.ty());
        if let Ok((name, value)) = decode_value(&damaged(bytes, &edits), &ty, &Memory) {
            let saved = lay_out_value(&value, &name)?.into_vec()?;
            prop_assert_eq!(decode_value(&saved, &ty, &Memory)?, (name, value));
        }
    }
}
