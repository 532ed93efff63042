//! Tests of attention and the layers around it, which their expansions compute.

use crate::cases::check;

#[test]
fn attention_by_hand() {
    check(&[
        "Attention<is_causal = 1>(float[1, 1, 2, 1] {0, 0}, float[1, 1, 2, 1] {1, 1}, float[1, 1, 2, 1] {2, 4}) = float[1, 1, 2, 1] {2, 3}",
        "Attention(float[1, 1, 2, 1] {0, 0}, float[1, 1, 2, 1] {1, 1}, float[1, 1, 2, 1] {2, 4}, bool[2, 2] {0, 0, 0, 1}) = float[1, 1, 2, 1] {0, 4}",
        "Attention<q_num_heads = 4, kv_num_heads = 2>(float[1, 1, 4] {0, 0, 0, 0}, float[1, 1, 2] {1, 1}, float[1, 1, 2] {5, 7}) = float[1, 1, 4] {5, 5, 7, 7}",
        "Attention<q_num_heads = 2, kv_num_heads = 2>(float[0, 1, 2] {}, float[0, 1, 2] {}, float[0, 1, 2] {}) = float[0, 1, 2] {}",
        "RotaryEmbedding(float[1, 1, 1, 4] {1, 2, 3, 4}, float[1, 1, 2] {0, 1}, float[1, 1, 2] {1, 0}) = float[1, 1, 1, 4] {-3, 2, 1, 4}",
        "RotaryEmbedding<interleaved = 1>(float[1, 1, 1, 4] {1, 2, 3, 4}, float[1, 1, 2] {0, 1}, float[1, 1, 2] {1, 0}) = float[1, 1, 1, 4] {-2, 1, 3, 4}",
        "LinearAttention<q_num_heads = 1, kv_num_heads = 1, update_rule = linear>(float[1, 2, 1] {1, 10}, float[1, 2, 1] {2, 3}, float[1, 2, 1] {4, 5}) = float[1, 2, 1] {8, 230}, float[1, 1, 1, 1] {23}",
        "CausalConvWithState(float[1, 1, 2] {1, 2}, float[1, 1, 2] {10, 1}) = float[1, 1, 2] {1, 12}, float[1, 1, 1] {2}",
        "GroupedMatMul(float[1, 1] {2}, float[2, 1, 1] {3, 5}, int32[1, 2] {1, 0}) = float[1, 2, 1] {10, 6}",
    ]);
}

#[test]
fn attention_shapes_and_mistakes() {
    check(&[
        "Attention<q_num_heads = 4, kv_num_heads = 2>(float[b, n, 32], float[b, m, 16], float[b, m, 6]) = float[b, n, 12], float[b, 2, m, 8], float[b, 2, m, 3], float[b, 4, n, m]",
        "Attention(float[b, n, 32], float[b, n, 32], float[b, n, 32]) ! `q_num_heads` is missing",
        "Attention(float[b, 4, n, 8], float[b, 4, m, 7], float[...]) ! `K` must have the shape [b, ?, ?, 8], but has [b, 4, m, 7]",
        "Attention(float[b, 4, n, 8], float[b, 3, m, 8], float[...]) ! not a multiple of the 3 key heads",
        "Attention(float[b, 4, 2, 8], float[b, 4, 5, 8], float[...], bool[2, 6]) ! at most the 5 keys",
        "Attention(float[...], float[...], float[...], _, float[...]) ! must be given together",
        "RotaryEmbedding(float[b, 2, n, 8], float[9, 8], float[9, 8], int64[b, n]) ! `cos_cache` must have the shape [?, 4]",
        "RotaryEmbedding<rotary_embedding_dim = 3>(float[...], float[...], float[...]) ! 2 halves",
        "LinearAttention<q_num_heads = 1, kv_num_heads = 1>(float[...], float[...], float[...]) ! needs `decay`",
        "CausalConvWithState<dilation = MAX>(float[...], float[1, 1, 3]) ! too large",
        "GroupedMatMul(float[1, 1], float[2, 1, 1], int32[1, 1] {-1}) ! no group -1 among 2",
    ]);
}
