//! onnxruntime's own operators, with values that were worked out by hand.
//!
//! `cargo xtask conformance runtime-operators` compares random nodes with onnxruntime.

use crate::cases::check;

#[test]
fn fused_operators() {
    check(&[
        "MsQuickGelu<alpha = 0>(float[2] {2, -4}) = float[2] {1, -2}",
        "MsBiasGelu(float[1, 2] {1, 30}, float[2] {-1, 2}) = float[1, 2] {0, 32}",
        "MsFusedMatMul<transA = 1, alpha = 2>(float[2, 1] {1, 2}, float[2, 1] {3, 4}) = float[1, 1] {22}",
        "MsFusedMatMul<transBatchA = 1>(float[m, b, k], float[b, k, n]) = float[b, m, n]",
        "MsFusedGemm<activation = Relu>(float[2, 1] {1, -1}, float[1, 1] {3}) = float[2, 1] {3, 0}",
        "MsFusedGemm<activation = Cube>(float[1, 1], float[1, 1]) ! `activation` is \"Cube\"",
        "MsFusedConv<activation = Clip, activation_params = [0, 5]>(float[1, 1, 2] {1, 4}, float[1, 1, 1] {2}, _, float[1, 1, 2] {1, 1}) = float[1, 1, 2] {3, 5}",
        "MsSkipLayerNormalization<epsilon = 0>(float[1, 2] {1, 2}, float[1, 2] {0, 3}, float[2] {2, 3}) = float[1, 2] {-2, 3}",
        "MsSkipSimplifiedLayerNormalization<epsilon = 0>(float[1, 2] {1, 2}, float[1, 2] {1, -4}, float[2] {2, 3}) = float[1, 2] {2, -3}",
    ]);
}

#[test]
fn quantized_operators() {
    check(&[
        "MsQLinearAdd(uint8[2] {10, 250}, float[] {1}, uint8[] {0}, uint8[] {12}, float[] {2}, uint8[] {2}, float[] {1}, uint8[] {5}) = uint8[2] {35, 255}",
        "MsMatMulIntegerToFloat(uint8[1, 2] {3, 5}, int8[2, 1] {-1, 2}, float[] {2}, float[] {0.25}, uint8[] {1}) = float[1, 1] {3}",
        "MsQLinearConcat<axis = 0>(float[], uint8[], uint8[2], float[]) ! followed by its scale",
        // The byte 0x9A holds 10 and then 9, from which the zero point 8 is taken.
        "MsMatMulNBits<K = 2, N = 1, block_size = 2>(float[1, 2] {1, 10}, uint8[1, 1, 1] {154}, float[1, 1] {0.5}) = float[1, 1] {6}",
        "MsMatMulNBits<K = 32, N = 4, block_size = 16>(float[n, 32], uint8[4, 2, 8], float[4, 2]) = float[n, 4]",
        "MsMatMulNBits<K = 32, N = 4, block_size = 16>(float[n, 32], uint8[4, 2, 8], float[4, 3]) ! `scales` must have 8",
        "MsMatMulNBits<K = 2, N = 1, block_size = 2, bits = 3>(float[1, 2], uint8[1, 1, 1], float[1, 1]) ! `bits` is 3",
        "MsGatherBlockQuantized<block_size = 2>(uint8[2, 1] {0, 154}, int64[2] {-1, 2}, float[2, 1] {1, 2}) = float[2, 2] {4, 2, 0, 0}",
    ]);
}

#[test]
fn attention() {
    check(&[
        // Equal keys share the weight, unless one is masked.
        "MsMultiHeadAttention<num_heads = 1>(float[1, 1, 1] {1}, float[1, 2, 1] {0, 0}, float[1, 2, 1] {2, 4}) = float[1, 1, 1] {3}",
        "MsMultiHeadAttention<num_heads = 1>(float[1, 1, 1] {1}, float[1, 2, 1] {0, 0}, float[1, 2, 1] {2, 4}, _, int32[1] {1}) = float[1, 1, 1] {2}",
        "MsGroupQueryAttention<num_heads = 2, kv_num_heads = 1>(float[1, 1, 2] {1, 1}, float[1, 1, 1] {0}, float[1, 1, 1] {4}, float[1, 1, 1, 1] {0}, float[1, 1, 1, 1] {2}, int32[1] {1}, int32[] {2}) = float[1, 1, 2] {3, 3}",
        "MsGroupQueryAttention<num_heads = 1, kv_num_heads = 1, sliding_window_cache = 1>(float[1, 1, 3], _, _, _, _, int32[1], int32[]) ! `sliding_window_cache` is not supported",
        "MsRotaryEmbedding(float[1, 1, 2] {1, 2}, int64[1] {1}, float[2, 1] {1, 0}, float[2, 1] {0, 1}) = float[1, 1, 2] {-2, 1}",
        "MsAttention<num_heads = 2>(float[b, s, 4], float[4, 12]) = float[b, s, 4]",
    ]);
}
