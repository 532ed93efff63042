"""The operators that onnxruntime has beside the standard's, as far as onnxdsl knows them."""

from onnx import AttributeProto
from onnx.defs import OpSchema
from onnxruntime.capi._pybind_state import get_all_operator_schema, schemadef  # type: ignore[import-untyped]

MICROSOFT = "com.microsoft"
KNOWN = {
    MICROSOFT: """
        Attention BiasGelu DequantizeLinear DynamicQuantizeLSTM DynamicQuantizeMatMul EmbedLayerNormalization FastGelu
        FusedConv FusedGemm FusedMatMul GatherBlockQuantized Gelu GroupQueryAttention MatMulIntegerToFloat MatMulNBits
        MultiHeadAttention QGemm QLinearAdd QLinearAveragePool QLinearConcat QLinearGlobalAveragePool QLinearLeakyRelu
        QLinearMul QLinearSigmoid QLinearSoftmax QuantizeLinear QuickGelu RotaryEmbedding SkipLayerNormalization
        SkipSimplifiedLayerNormalization
    """.split(),
    # The experimental operators of old files, and versions that came before the standard's.
    "": """
        Affine Crop DynamicSlice ImageScaler LayerNormalization MeanVarianceNormalization ParametricSoftplus Scale
        ScaledTanh SimplifiedLayerNormalization ThresholdedRelu
    """.split(),
}


def parameter(formal: schemadef.OpSchema.FormalParameter) -> OpSchema.FormalParameter:
    option = getattr(OpSchema.FormalParameterOption, formal.option.name)
    return OpSchema.FormalParameter(
        formal.name, formal.typeStr, param_option=option, is_homogeneous=formal.isHomogeneous
    )


def attribute(spec: schemadef.OpSchema.Attribute) -> OpSchema.Attribute:
    if spec._default_value:
        return OpSchema.Attribute(spec.name, AttributeProto.FromString(spec._default_value))
    return OpSchema.Attribute(spec.name, getattr(OpSchema.AttrType, spec.type.name), required=spec.required)


def in_onnx_terms(schema: schemadef.OpSchema) -> OpSchema:
    return OpSchema(
        schema.name,
        schema.domain,
        schema.since_version,
        inputs=[parameter(formal) for formal in schema.inputs],
        outputs=[parameter(formal) for formal in schema.outputs],
        type_constraints=[(it.type_param_str, it.allowed_type_strs, "") for it in schema.type_constraints],
        attributes=[attribute(spec) for spec in schema.attributes.values()],
    )


def runtime_schemas() -> list[tuple[OpSchema, bool]]:
    """Each version, and whether it withdraws its operator."""
    own = (schema for schema in get_all_operator_schema() if "contrib_ops" in schema.file)
    return [(in_onnx_terms(it), it.deprecated) for it in own if it.name in KNOWN.get(it.domain, ())]
