//! Folders in the layout of ONNX's backend tests.

use std::fs;
use std::path::{Path, PathBuf};

use nojson::{JsonParseError, RawJson};
use onnxdsl_core::compare::{self, Mismatch, compare_values};
use onnxdsl_core::ir::ValueInfo;
use onnxdsl_core::{Arrange, Context, DataType, Type, Value, bail, ensure, error, file};

use super::Tolerance;
use crate::trace::Handle;
use crate::values::Flattened;
use crate::{Model, Result, Values};

const MODEL_FILES: [&str; 2] = ["model.onnx", "model.onnxtxt"];
const TOLERANCE_FILES: [&str; 2] = ["data.json", "tolerance.json"];
const DATA_SET: &str = "test_data_set_";
/// What ONNX's own test runner allows.
const DEFAULT_TOLERANCE: Tolerance = Tolerance { rtol: 1e-3, atol: 1e-7 };
const LEAST_BF16_RTOL: f64 = 1.0 / 64.0;

/// Writes a test case that any ONNX runtime can run: a model, its inputs, and the outputs that
/// onnxdsl computes from them.
///
/// `folder` gets the file `model.onnx` and the subfolder `test_data_set_0`. The subfolder gets
/// `input_0.pb`, `output_0.pb` and so on. These files replace those of an earlier case.
///
/// ```
/// use onnxdsl::prelude::*;
/// use onnxdsl::testing::write_case;
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// #[script]
/// fn square(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
///     x * x
/// }
///
/// write_case("test_square", &square::export().build()?, tensor![1.0_f32, -3.0])?;
/// let expected = onnxdsl::TensorProto::load("test_square/test_data_set_0/output_0.pb")?;
/// assert_eq!(Tensor::<f32>::from_proto(&expected)?, tensor![1.0, 9.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Errors
///
/// Fails if the model fails to run on the inputs, or if a file cannot be written. It also refuses
/// to replace a different `model.onnx` in a folder that is not a test case, or a `.pb` file that
/// does not look as if onnxdsl wrote it. After a failed run or a refusal, nothing has been written.
pub fn write_case(folder: impl AsRef<Path>, model: &Model, inputs: impl Values) -> Result<()> {
    write(folder.as_ref(), model, Flattened::of(&inputs)?.into_handles().collect())
}

fn write(folder: &Path, model: &Model, inputs: Vec<Handle>) -> Result<()> {
    let outputs = model.run_by_position(inputs.clone())?;
    let (data, graph) = (folder.join(format!("{DATA_SET}0")), &model.ir().graph);
    let sides: [(_, Vec<_>, _); 2] = [
        ("input", graph.required_inputs().collect(), inputs),
        ("output", graph.outputs.iter().collect(), outputs),
    ];
    let (mut fresh, mut stale) = (Vec::new(), Vec::new());
    for (side, infos, values) in &sides {
        for (position, (info, value)) in infos.iter().zip(values).enumerate() {
            fresh.push((value_file(&data, side, position), &info.name, value.data()?));
        }
        // An earlier model in this folder may have had more.
        let later = (values.len()..).map(|position| value_file(&data, side, position));
        stale.extend(later.take_while(|path| path.exists()));
    }

    let model_path = folder.join(MODEL_FILES[0]);
    file::check_replaceable(&model_path, "the model of an earlier test case", || {
        value_file(&data, "output", 0).is_file()
            || file::load_model(&model_path).is_ok_and(|old| old == *model.ir())
    })?;
    fresh
        .iter()
        .try_for_each(|(path, _, value)| file::check_value_replaceable(path, Some(value)))?;
    stale.iter().try_for_each(|path| file::check_value_replaceable(path, None))?;

    fs::create_dir_all(&data).context(|| format!("cannot make `{}`", data.display()))?;
    model.save(model_path)?;
    fresh.iter().try_for_each(|(path, name, value)| file::save_value(value, name, path))?;
    stale.iter().try_for_each(|path| {
        fs::remove_file(path).context(|| format!("cannot remove `{}`", path.display()))
    })
}

/// Lists the test cases in a folder, in the order of their names.
///
/// A test case is a folder that holds `model.onnx` or `model.onnxtxt`. If `folder` is a test case
/// itself, the list has only that folder. Otherwise it has the direct subfolders that are test
/// cases.
///
/// ```
/// use std::path::Path;
///
/// let cases = onnxdsl::testing::find_cases("examples/files")?;
/// assert!(cases.iter().any(|case| case == Path::new("examples/files/test_square")));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Errors
///
/// Fails if the folder cannot be read, or if there is no test case in it.
pub fn find_cases(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let folder = folder.as_ref();
    let is_case = |folder: &Path| first_present(folder, &MODEL_FILES).is_some();
    let cases = if is_case(folder) { vec![folder.into()] } else { entries(folder, is_case)? };
    ensure!(
        !cases.is_empty(),
        NotFound,
        "`{}` has no model.onnx, and no folder with one",
        folder.display()
    );
    Ok(cases)
}

/// Runs the test case in a folder, and checks that the model gives the outputs that are stored
/// there.
///
/// The folder holds `model.onnx` or `model.onnxtxt`, and subfolders called `test_data_set_N`, as
/// [`write_case`] writes them. The model runs once for each subfolder.
///
/// Floats may differ by `tolerance`. If that is `None`, the `rtol` and `atol` come from the
/// folder's `data.json` or `tolerance.json`, or else are ONNX's defaults of 1e-3 and 1e-7. As in
/// ONNX's own test runner, `bf16` gets an `rtol` of at least 2<sup>-6</sup>. All other types must
/// be equal.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::testing::{run_case, write_case};
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     square (float[n] x) => (float[n] y) { y = Mul (x, x) }
/// "#
/// .parse()?;
/// write_case("test_square", &model, tensor![3.0_f32])?;
/// assert!(run_case("test_square", None).is_ok());
///
/// tensor![8.0_f32].to_proto("y").save("test_square/test_data_set_0/output_0.pb")?;
/// assert!(run_case("test_square", None).is_err());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Errors
///
/// Fails at the first output that differs from the stored one. Also fails if the model fails to
/// run, if the folder has no `test_data_set_N`, or if a file is missing, damaged or surplus.
#[doc(alias("onnx_test_runner", "BackendTest"))]
pub fn run_case(folder: impl AsRef<Path>, tolerance: Option<Tolerance>) -> Result<()> {
    run(folder.as_ref(), tolerance)
}

fn run(folder: &Path, tolerance: Option<Tolerance>) -> Result<()> {
    let path = first_present(folder, &MODEL_FILES).unwrap_or_else(|| folder.join(MODEL_FILES[0]));
    let model = Model::load(path)?;
    let tolerance = tolerance.map_or_else(|| read_tolerance(folder), Ok)?;
    let run = |data: &PathBuf| run_data_set(&model, data, tolerance).context(|| name_of(data));
    data_sets(folder)?.iter().try_for_each(run)
}

/// Fails if there is none.
pub(crate) fn data_sets(folder: &Path) -> Result<Vec<PathBuf>> {
    let data_sets = entries(folder, |path| path.is_dir() && name_of(path).starts_with(DATA_SET))?;
    ensure!(!data_sets.is_empty(), NotFound, "`{}` has no {DATA_SET}0", folder.display());
    Ok(data_sets)
}

fn run_data_set(model: &Model, data: &Path, tolerance: Tolerance) -> Result<()> {
    let graph = &model.ir().graph;
    let inputs = read_values(data, "input", graph.required_inputs().collect())?;
    let expected = read_values(data, "output", graph.outputs.iter().collect())?;
    let actual = model.run_by_position(inputs.into_iter().map(Handle::Data).collect())?;
    for ((output, actual), expected) in graph.outputs.iter().zip(actual).zip(expected) {
        if let Some(mismatch) = compare(actual.data()?, &expected, tolerance) {
            let hint = if model.is_random() { "; the model draws random numbers" } else { "" };
            bail!("output `{}`: {mismatch}{hint}", output.name);
        }
    }
    Ok(())
}

fn compare(actual: &Value, expected: &Value, tolerance: Tolerance) -> Option<Mismatch> {
    let Tolerance { rtol, atol } = tolerance;
    let tolerance = match element_type(&expected.ty()) {
        Some(DataType::BF16) => compare::Tolerance { rtol: rtol.max(LEAST_BF16_RTOL), atol },
        Some(dtype) if dtype.is_float() || dtype.is_complex() => compare::Tolerance { rtol, atol },
        _ => compare::Tolerance::EXACT,
    };
    compare_values(actual, expected, Some(tolerance))
}

fn element_type(ty: &Type) -> Option<DataType> {
    match ty {
        Type::Sequence(item) | Type::Optional(item) | Type::Map(_, item) => element_type(item),
        other => other.dtype(),
    }
}

fn read_values(data: &Path, side: &str, infos: Vec<&ValueInfo>) -> Result<Vec<Value>> {
    let (count, surplus) = (infos.len(), value_file(data, side, infos.len()));
    ensure!(!surplus.exists(), "there is an {}, but the model has {count}", name_of(&surplus));
    let read =
        |(at, info): (_, &ValueInfo)| file::load_value(&value_file(data, side, at), &info.ty);
    infos.into_iter().enumerate().map(read).collect()
}

fn read_tolerance(folder: &Path) -> Result<Tolerance> {
    let Some(path) = first_present(folder, &TOLERANCE_FILES) else { return Ok(DEFAULT_TOLERANCE) };
    let parse = |text: &str| -> Result<Tolerance, JsonParseError> {
        let json = RawJson::parse(text)?;
        let number = |key, default: f64| {
            json.value().to_member(key)?.optional().map_or(Ok(default), f64::try_from)
        };
        let Tolerance { rtol, atol } = DEFAULT_TOLERANCE;
        Ok(Tolerance { rtol: number("rtol", rtol)?, atol: number("atol", atol)? })
    };
    let cannot_read = || format!("cannot read `{}`", path.display());
    let text = fs::read_to_string(&path).context(cannot_read)?;
    parse(&text)
        .map_err(|cause| error!(InvalidData, "bad JSON: {cause}").caused_by(cause))
        .context(cannot_read)
}

pub(crate) fn value_file(data: &Path, side: &str, position: usize) -> PathBuf {
    data.join(format!("{side}_{position}.pb"))
}

fn first_present(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

fn entries(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        paths.context(|| format!("cannot read `{}`", folder.display()))?;
    paths.retain(|path| is_wanted(path));
    paths.arrange();
    Ok(paths)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
