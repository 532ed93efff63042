//! The commands in the manual and in `--help` run, on the files in `examples/files`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Folder;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in entries(from) {
        let copy = to.join(path.file_name().unwrap());
        match path.is_dir() {
            true => copy_folder(&path, &copy),
            false => _ = fs::copy(path, copy).unwrap(),
        }
    }
}

fn sample_files() -> Folder {
    let folder = Folder::with(&[]);
    copy_folder(&root().join("examples/files"), &folder.path(""));
    folder
}

fn subcommands() -> Vec<String> {
    let help = Folder::with(&[]).run("--help").out;
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|&name| name != "help").map(String::from).collect()
}

#[test]
fn each_page_shows_what_its_commands_print() {
    let pages = entries(&root().join("docs")).chain([root().join("README.md")]);
    let mut count = 0;
    for path in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let (page, folder) = (fs::read_to_string(&path).unwrap(), sample_files());
        for call in page.split("\n$ onnxdsl ").skip(1) {
            let call = call.split("\n```").next().unwrap().to_owned() + "\n";
            let (arguments, shown) = call.split_once('\n').unwrap();
            let done = folder.run(arguments);
            assert_eq!(done.out + &done.err, shown, "{}: {arguments}", path.display());
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn each_subcommands_help_has_examples_that_run() {
    let folder = sample_files();
    folder.run("optimize classifier.onnxtxt --out model.onnx").expect(0, &[]);
    fs::copy(folder.path("model.onnx"), folder.path("other.onnx")).unwrap();
    fs::copy(folder.path("spelled_out.onnxtxt"), folder.path("pattern.onnxtxt")).unwrap();
    fs::copy(folder.path("sigmoid.onnxtxt"), folder.path("replacement.onnxtxt")).unwrap();
    copy_folder(&folder.path("test_square"), &folder.path("cases/test_square"));
    for sample in ["samples/test_data_set_0", "samples/test_data_set_1"] {
        let image = onnxdsl::Tensor::<f32>::load_npy(folder.path("image.npy")).unwrap();
        image.to_proto("image").save(folder.path(sample).join("input_0.pb")).unwrap();
    }

    assert_eq!(subcommands().len(), 15);
    for name in subcommands() {
        let help = folder.run(&format!("{name} --help")).out;
        let (_, examples) = help.split_once("Examples:\n").expect(&name);
        for example in examples.lines() {
            let arguments = example.strip_prefix("  onnxdsl ").unwrap();
            assert!(arguments.starts_with(&name), "{example}");
            folder.run(arguments).expect(0, &[]);
        }
    }
}

#[test]
fn completions_know_every_subcommand_and_its_options() {
    let (folder, names) = (Folder::with(&[]), subcommands());
    let words: Vec<_> = names.iter().map(String::as_str).chain(["max-error"]).collect();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        folder.run(&format!("completions {shell}")).expect(0, &words);
    }
    folder.refuses("completions dos", &["dos", "bash"]);
}
