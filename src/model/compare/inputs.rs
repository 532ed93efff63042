//! The same inputs for two models: those that are given, and seeded ones for the rest.

use onnxdsl_core::compare::Seeded;
use onnxdsl_core::ir::{Graph, ValueInfo};
use onnxdsl_core::types::SizeBindings;
use onnxdsl_core::{
    Context, DataType, Dim, Name, Shape, Type, Value as Data, bail, ensure, suggest,
};
use rustc_hash::FxHashMap;

use super::{CompareOptions, pairing};
use crate::Result;

/// A batch of more than one shows whether the samples are kept apart.
const OPEN_BATCH: i64 = 2;
/// Most networks take an image or a text of this size.
const OPEN_SIZE: i64 = 32;

pub(super) type Named = Vec<(Name, Data)>;

/// Also gives the names of those that were made up.
pub(super) fn of_both(
    graphs: [&Graph; 2],
    given: Named,
    options: &CompareOptions,
) -> Result<([Named; 2], Vec<String>)> {
    let all = || graphs.into_iter().flat_map(|graph| &graph.inputs);
    let (mut data, mut sizes) = (FxHashMap::default(), chosen_sizes(all(), options)?);
    for (name, value) in given {
        let Some(input) = all().find(|input| input.name == name) else {
            bail!(
                "neither model has an input `{name}`{}",
                suggest::hint("inputs", &name, all().map(|it| &it.name))
            );
        };
        // A run reports a wrong shape.
        _ = sizes.bind(input.ty.without_placeholders().shape(), value.ty().shape());
        ensure!(data.insert(name.clone(), value).is_none(), "input `{name}` is given twice");
    }
    let required = graphs.map(|graph| Vec::from_iter(graph.required_inputs()));
    let pairs: Vec<_> = pairing::ports(graphs, required.clone())
        .into_iter()
        .map(|[a, b]| [required[0][a], required[1][b]])
        .collect();
    // Where one model fixes a size that the other names, that size serves both.
    for [a, b] in pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
        _ = sizes.bind(a.ty.without_placeholders().shape(), b.ty.without_names().shape());
    }
    let (mut seeded, mut made_up) = (Seeded::new(options.seed), Vec::new());
    for (side, input) in
        (0..2).flat_map(|side| required[side].iter().map(move |&input| (side, input)))
    {
        let twin =
            pairs.iter().find(|pair| pair[side].name == input.name).map(|pair| pair[1 - side]);
        if let Some(value) = data.get(&input.name).or_else(|| data.get(&twin?.name)) {
            data.insert(input.name.clone(), value.clone());
            continue;
        }
        ensure!(
            twin.is_some() || !graphs[1 - side].makers().contains_key(&input.name),
            "`{}` is an input of one model, but the other computes it; give it, or cut both at the same place",
            input.name
        );
        let value = make_up(input, twin, &mut sizes, &mut seeded)
            .context(|| format!("input `{}` must be given", input.name))?;
        data.insert(input.name.clone(), value);
        made_up.push(input.name.to_string());
    }
    let of = |graph: &Graph| {
        let inputs = graph.inputs.iter().filter_map(|input| Some((input, data.get(&input.name)?)));
        inputs
            .map(|(input, value)| Ok((input.name.clone(), fitted(value, input, graphs)?)))
            .collect::<Result<Named>>()
    };
    Ok(([of(graphs[0])?, of(graphs[1])?], made_up))
}

fn chosen_sizes<'a>(
    inputs: impl Iterator<Item = &'a ValueInfo>,
    options: &CompareOptions,
) -> Result<SizeBindings> {
    let names: Vec<_> = inputs
        .flat_map(|input| input.ty.shape().dims().unwrap_or_default())
        .filter_map(Dim::name)
        .collect();
    let mut sizes = SizeBindings::default();
    for (name, size) in &options.sizes {
        ensure!(
            names.contains(&name),
            "no input has a size named `{name}`{}",
            suggest::hint("named sizes", name, names.iter().copied())
        );
        sizes.bind(&[Dim::named(name.clone())].into(), &Shape::fixed(&[*size]))?;
    }
    Ok(sizes)
}

fn make_up(
    input: &ValueInfo,
    twin: Option<&ValueInfo>,
    sizes: &mut SizeBindings,
    seeded: &mut Seeded,
) -> Result<Data> {
    let own = input.ty.without_placeholders();
    let ty = own.map_shapes(&mut |declared| {
        let known = sizes.resolve(declared);
        let known = twin
            .and_then(|twin| known.unify(twin.ty.without_names().shape()).ok())
            .unwrap_or(known);
        let Some(dims) = known.dims() else {
            return Shape::fixed(&[OPEN_BATCH as usize, OPEN_SIZE as usize]);
        };
        let mut chosen = Vec::new();
        for (axis, size) in (0..).zip(dims) {
            let (name, open) = (
                [declared.dim(axis)].into(),
                if axis == 0 && dims.len() > 1 { OPEN_BATCH } else { OPEN_SIZE },
            );
            chosen.push(Dim::Fixed(
                size.fixed().or(sizes.resolve(&name).dim(0).fixed()).unwrap_or(open),
            ));
            _ = sizes.bind(&name, &chosen[chosen.len() - 1..].into());
        }
        chosen.into()
    });
    // 0 and 1 serve as indices, masks and lengths alike.
    let dtypes = [own.dtype(), twin.and_then(|twin| twin.ty.dtype())];
    let range = match dtypes.map(|it| it.or(own.dtype())) {
        [Some(DataType::U8), Some(other)] | [Some(other), Some(DataType::U8)]
            if other == DataType::U8 || other.is_float() =>
        {
            0.0..=255.0
        }
        both if both.iter().flatten().all(|dtype| dtype.is_float()) => -1.0..=1.0,
        _ => 0.0..=1.0,
    };
    // Both models must be able to hold the same numbers.
    let is_coarse =
        |dtype: &DataType| !dtype.is_float() || dtype.bits() < own.dtype().and_then(DataType::bits);
    match (dtypes[1].filter(is_coarse), &ty) {
        (Some(coarse), Type::Tensor(_, shape)) => {
            seeded.value(&Type::tensor(coarse, shape), &range)
        }
        _ => seeded.value(&ty, &range),
    }
}

/// Casts a tensor whose element type is that of an input of the other model.
fn fitted(value: &Data, input: &ValueInfo, graphs: [&Graph; 2]) -> Result<Data> {
    let is_declared = |dtype| {
        graphs.iter().flat_map(|graph| &graph.inputs).any(|it| it.ty.dtype() == Some(dtype))
    };
    match (value, input.ty.dtype()) {
        (Data::Tensor(array), Some(wanted)) if is_declared(array.dtype()) => {
            Ok(array.cast(wanted)?.into())
        }
        _ => Ok(value.clone()),
    }
}
