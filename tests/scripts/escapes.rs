//! State that escapes a tensor condition is carried, refused or warned of, at the line marked `// here`.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::process::Command;
use std::rc::Rc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, RwLock};

use onnxdsl::prelude::*;

use crate::support::{assert_mentions, assert_reported, int};

/// Each body is a script over the scalar `x`, which `$judge` gets with its export and its `verify`.
macro_rules! scripts {
    ($judge:ident: |$x:ident| $($name:ident, $expected:expr => $body:block)+) => {$(
        #[test]
        #[allow(non_snake_case, unused_mut)]
        fn $name() {
            #[script]
            fn script(#[shape()] $x: &Tensor<i64>) -> Tensor<i64> $body
            $judge(script::export, script::verify, $expected);
        }
    )+};
}

type Exporter = fn() -> Export<'static>;
type Verifier = fn(&Tensor<i64>) -> Tensor<i64>;

fn refused(export: Exporter, _: Verifier, words: &str) {
    assert_reported(export().build().unwrap_err(), words);
}

fn warned(export: Exporter, _: Verifier, words: &str) {
    export().build().unwrap();
    let warning = export().deny_warnings(true).build().unwrap_err();
    assert_mentions(&warning, &["#[script(allow(host_state))]"]);
    assert_reported(warning, words);
}

/// `expected` are the results for -1 and 1.
fn agrees(export: Exporter, verify: Verifier, expected: [i64; 2]) {
    export().deny_warnings(true).build().unwrap();
    assert_eq!([-1, 1].map(|x| verify(&int(x)).item()), expected);
}

#[derive(Default)]
struct Inner {
    hits: Cell<i64>,
    list: RefCell<Vec<i64>>,
    counters: [AtomicI64; 2],
    locked: Mutex<i64>,
    shared: Arc<RwLock<i64>>,
    once: OnceCell<i64>,
}

#[derive(Default)]
struct Outer {
    inner: Inner,
}

#[script]
impl Outer {
    fn hit(&self) {
        self.inner.hits.set(1); // here
    }

    fn hit_unless_negative(&self, x: &Tensor<i64>) {
        if x < 0 {
            return;
        }
        self.inner.hits.set(1); // here
    }
}

/// Its methods are plain Rust, so the macro sees no cell.
struct Cache {
    tensor: RefCell<Tensor<i64>>,
    slot: Cell<Option<Tensor<i64>>>,
    once: OnceCell<Tensor<i64>>,
    list: Mutex<Vec<Tensor<i64>>>,
}

impl Cache {
    fn new() -> Self {
        let (tensor, slot) = (RefCell::new(int(0)), Cell::new(Some(int(0))));
        Self { tensor, slot, once: OnceCell::new(), list: Mutex::default() }
    }

    fn store(&self, tensor: Tensor<i64>) {
        *self.tensor.borrow_mut() = tensor;
    }

    fn edit(&self) {
        self.tensor.borrow_mut().fill(5);
    }

    fn load(&self) -> Tensor<i64> {
        self.tensor.borrow().clone()
    }

    fn put(&self, tensor: Option<Tensor<i64>>) {
        self.slot.set(tensor);
    }

    fn remove(&self) -> Tensor<i64> {
        self.slot.take().unwrap()
    }

    fn first(&self, tensor: Tensor<i64>) -> Tensor<i64> {
        self.once.get_or_init(|| tensor).clone()
    }

    fn record(&self, tensor: Tensor<i64>) {
        self.list.lock().unwrap().push(tensor);
    }
}

#[script]
#[rustfmt::skip]
fn unless_negative(x: &Tensor<i64>, action: impl FnOnce()) {
    if x < 0 { return } // here
    action();
}

#[script]
fn maybe_next(
    x: &Tensor<i64>,
    items: impl IntoIterator<Item = i64>, // here
) -> Tensor<i64> {
    let mut items = items.into_iter();
    if x < 0 {
        return int(0);
    }
    int(items.next().unwrap())
}

#[script]
#[rustfmt::skip]
fn keep_unless_negative(x: &Tensor<i64>, tensor: Tensor<i64>, cache: &Cache) {
    if x < 0 { return } // here
    cache.first(tensor);
}

struct Slot<'a, T>(&'a mut T);

#[script]
impl Slot<'_, Tensor<i64>> {
    #[rustfmt::skip]
    fn fill(self, x: &Tensor<i64>) {
        if x < 0 { return } // here
        *self.0 = int(5);
    }
}

#[script]
#[rustfmt::skip]
impl Slot<'_, i64> {
    fn count(self, x: &Tensor<i64>) { // here
        if x < 0 {
            return;
        }
        *self.0 += 1;
    }
}

type Count<'a> = &'a mut Vec<i64>;

macro_rules! declare {
    ($name:ident = $value:expr) => {
        let mut $name = $value;
    };
}

const STORED: &str = "is stored through a cell, lock, closure or reference under this tensor condition, \
    or after the jump that depends on it, and used afterwards, but an export runs that code whatever \
    the condition is later; keep the tensor in a `mut` variable or pass it as `&mut Tensor`";

scripts! {
    refused: |x|
    a_cell_in_a_mutable_struct, "`stats.hits` is changed under a tensor condition, or after a jump \
        that depends on one, but an export runs that code whatever the condition is later; keep the \
        value in a `mut` variable of tensors, or use the cell before the condition" => {
        let mut stats = Inner::default();
        if x > 0 {
            stats.hits.set(5); // here
        }
        int(stats.hits.get())
    }
    a_tensor_in_a_cell_two_fields_deep, "`outer.0.tensor` is changed" => {
        let outer = (Cache::new(),);
        if x > 0 {
            *outer.0.tensor.borrow_mut() = x.clone(); // here
        }
        outer.0.load()
    }
    an_atomic_behind_an_index, "`all[..].inner.counters[..]` is changed" => {
        let all = [Outer::default()];
        for _ in 0..x {
            all[0].inner.counters[1].fetch_add(1, Ordering::Relaxed); // here
        }
        int(all[0].inner.counters[1].load(Ordering::Relaxed))
    }
    a_cell_in_a_list, "`cells[..]` is changed" => {
        let cells = [Cell::new(0)];
        if x > 0 {
            for at in 0..1 {
                cells[at].set(1); // here
            }
        }
        int(cells[0].get())
    }
    a_value_under_a_lock, "`outer.inner.locked` is changed" => {
        let outer = Rc::new(Outer::default());
        if x > 0 {
            *outer.inner.locked.lock().unwrap() += 1; // here
        }
        int(*outer.inner.locked.lock().unwrap())
    }
    a_list_in_a_cell_in_a_loops_condition, "`outer.inner.list` is changed" => {
        let (outer, mut i) = (Outer::default(), int(0));
        while {
            outer.inner.list.borrow_mut().push(1); // here
            i < x
        } {
            i += 1;
        }
        i + outer.inner.list.borrow().len()
    }
    a_cell_of_the_callers_after_a_return, "`self.inner.hits` is changed" => {
        let outer = Outer::default();
        outer.hit_unless_negative(x);
        int(outer.inner.hits.get())
    }
    a_shared_cell_after_a_return, "`count` is changed" => {
        #[script]
        fn bump(x: &Tensor<i64>, count: Rc<Cell<i64>>) {
            if x < 0 {
                return;
            }
            count.set(1); // here
        }
        let count = Rc::new(Cell::new(0));
        bump(x, count.clone());
        int(count.get())
    }
    a_constant_stored_behind_a_function, STORED => {
        let cache = Cache::new();
        if x > 0 { cache.store(int(5)) } // here
        cache.load()
    }
    a_tensor_changed_in_place_behind_a_function, STORED => {
        let cache = Cache::new();
        for _ in 0..x { cache.edit() } // here
        cache.load()
    }
    a_tensor_from_before_moved_into_a_cell, STORED => {
        let (cache, doubled) = (Cache::new(), x * 2);
        if x > 0 { cache.first(doubled); } // here
        cache.first(int(0))
    }
    a_parameter_moved_into_a_cell_after_a_return, STORED => {
        let cache = Cache::new();
        keep_unless_negative(x, x * 2, &cache);
        cache.first(int(0))
    }
    a_store_that_only_the_other_arm_reads, STORED => {
        let cache = Cache::new();
        if x > 0 { cache.put(Some(int(5))); int(1) } else { cache.remove() } // here
    }
    a_closure_called_after_a_return, STORED => {
        let mut t = int(0);
        unless_negative(x, || t = int(5));
        t
    }
    a_receiver_that_holds_a_borrow, STORED => {
        let mut t = int(0);
        Slot(&mut t).fill(x);
        t
    }
    a_variable_that_a_macro_reaches_under_another, STORED => {
        let mut t = int(0);
        macro_rules! reset {
            () => { t = int(5) };
        }
        {
            let t = x.clone();
            if t > 0 { reset!() } // here
        }
        t
    }
}

scripts! {
    warned: |x|
    a_borrowed_iterator_after_a_return, "`items` may borrow the caller's state, being a `&mut " => {
        let mut items = [10, 20].into_iter();
        maybe_next(x, &mut items) + items.next().unwrap()
    }
    a_host_value_behind_an_alias, "`counts` may borrow" => {
        struct Notes;
        #[script]
        impl Notes {
            fn note(x: &Tensor<i64>, counts: Count) { // here
                if x < 0 {
                    return;
                }
                counts.push(1);
            }
        }
        let mut counts = Vec::new();
        Notes::note(x, &mut counts);
        x + counts.len()
    }
    a_host_value_behind_a_receiver, "`self` may borrow" => {
        let mut count = 0;
        Slot(&mut count).count(x);
        x + count
    }
    a_host_value_behind_a_closure, "`action` may borrow" => {
        #[script]
        fn run<F: FnOnce()>(x: &Tensor<i64>, action: F) { // here
            if x < 0 {
                return;
            }
            action();
        }
        let mut count = 0;
        run(x, || count += 1);
        x + count
    }
    a_cell_that_a_helper_script_changes, "`self.inner.hits` may be host state" => {
        let outer = Outer::default();
        if x > 0 {
            outer.hit();
        }
        int(outer.inner.hits.get())
    }
    a_cell_under_another_name, "`cell` may be host state" => {
        let cells = vec![Cell::new(0)];
        if x > 0 {
            for cell in &cells {
                cell.set(1); // here
            }
        }
        int(cells[0].get())
    }
    a_cell_that_a_function_borrows, "`outer.inner.hits` may be host state" => {
        let outer = Outer::default();
        if x > 0 {
            Cell::set(&outer.inner.hits, 1); // here
        }
        int(outer.inner.hits.get())
    }
    a_shared_atomic_that_a_function_borrows, "`counters[..]` may be host state" => {
        let counters = [Arc::new(AtomicI64::new(0))];
        let bump = |counter: &Arc<AtomicI64>| AtomicI64::fetch_add(counter, 1, Ordering::Relaxed);
        for _ in 0..x {
            bump(&counters[0]); // here
        }
        int(bump(&counters[0]))
    }
    a_lock_that_may_be_written, "`outer.inner.shared` may be host state" => {
        let outer = Outer::default();
        if x > 0 {
            let mut guard = outer.inner.shared.write().unwrap(); // here
            *guard += 1;
        }
        int(*outer.inner.shared.read().unwrap())
    }
    a_host_value_that_is_made_on_first_use, "`outer.inner.once` may be host state" => {
        let outer = Outer::default();
        if x > 0 {
            outer.inner.once.get_or_init(|| 1); // here
        }
        int(*outer.inner.once.get_or_init(|| 2))
    }
    a_constant_that_is_made_on_first_use, "inside `onnxdsl::eagerly`" => {
        let cache = Cache::new();
        if x > 0 { cache.first(int(1)); } // here
        cache.first(int(1))
    }
    a_tensor_of_which_only_the_presence_is_read, "a tensor is stored or removed" => {
        let cache = Cache::new();
        if x > 0 { cache.record(x.clone()) } // here
        x + cache.list.lock().unwrap().len()
    }
    a_tensor_that_is_removed, "a tensor is stored or removed" => {
        let cache = Cache::new();
        if x > 0 { cache.put(None) } // here
        cache.slot.take().unwrap_or(int(1))
    }
}

scripts! {
    agrees: |x|
    a_variable_from_a_macro, [0, 7] => {
        declare!(a = tensor![0]);
        declare!(B = int(0));
        if x > 0 {
            a.set_at(0, 5);
            B += 2;
        }
        a[0] + B
    }
    a_macro_declares_a_name_again, [1, 5] => {
        let a = int(0);
        declare!(a = a + 1);
        if x > 0 {
            a = int(5);
        }
        a
    }
    bindings_with_capitals, [2, 30] => {
        let (mut first, mut second) = (int(1), int(1));
        let W = &mut first;
        if let Some(Wq) = Some(&mut second) {
            if x > 0 {
                (*W, *Wq) = (int(10), int(20));
            }
        }
        first + second
    }
    a_variant_in_a_pattern_is_no_variable, [-1, 3] => {
        let or_three = |given: Option<i64>| int(given.unwrap_or(3));
        match std::hint::black_box(None::<u8>) {
            None => if x > 0 { or_three(None) } else { x.clone() },
            Some(_) => int(0),
        }
    }
    shared_tensors_and_closures_are_read, [0, 12] => {
        #[script]
        fn read(x: &Tensor<i64>, shared: Rc<Tensor<i64>>, f: &dyn Fn() -> Tensor<i64>, g: impl Fn() -> Tensor<i64>) -> Tensor<i64> {
            if x < 0 {
                return int(0);
            }
            if x > 0 { &*shared + f() + g() } else { f() }
        }
        let (shared, own) = (Rc::new(int(4)), int(4));
        read(x, shared.clone(), &|| (*shared).clone(), move || own.clone())
    }
    cells_are_read_at_any_depth, [-1, 1] => {
        let (outer, cache) = (Outer::default(), Cache::new());
        outer.inner.once.set(0).unwrap();
        if x > 0 {
            let sum = outer.inner.hits.get() + outer.inner.counters[0].load(Ordering::Relaxed);
            let more = *outer.inner.shared.read().unwrap() + outer.inner.once.get_or_init(|| 9);
            return x + cache.load() + sum + more + outer.inner.list.borrow().len();
        }
        x.clone()
    }
    other_arguments_are_borrowed_and_coerced_as_usual, [0, 3] => {
        let (text, shared) = (Rc::new(String::from("ab")), Rc::new(int(1)));
        if x > 0 { Tensor::abs(&shared) + str::len(&text) } else { int(0) }
    }
    cells_that_end_with_the_arm_may_change, [0, 8] => {
        if x > 0 {
            let (count, cache) = (Cell::new(0), Cache::new());
            count.set(3);
            cache.store(x * 5);
            cache.load() + count.get()
        } else {
            int(0)
        }
    }
    owned_values_are_used_up_after_a_return, [0, 16] => {
        #[script]
        fn use_up(x: &Tensor<i64>, mut own: Tensor<i64>, bias: Option<Tensor<i64>>, scale: impl Into<i64>) -> Tensor<i64> {
            let local = x + 1;
            if x < 0 {
                return int(0);
            }
            own += Tensor::stack([bias.unwrap(), local], 0).max(..) + 1;
            own * scale.into()
        }
        use_up(x, int(1), Some(int(2)), 2_i32) + maybe_next(x, vec![8])
    }
    an_arm_uses_up_a_variable, [0, 3] => {
        let (two, pair) = (x * 2, (x.clone(), 0));
        let add = |a: Tensor<i64>, b: Tensor<i64>| a + b;
        if x > 0 { add(two, pair.0) } else { int(0) }
    }
    a_table_is_made_eagerly_under_a_condition, [4, 7] => {
        static TABLE: LazyLock<Tensor<i64>> =
            LazyLock::new(|| onnxdsl::eagerly(|| Tensor::arange(0, 1000, 1)));
        let picked = if x > 0 { TABLE[3] } else { int(0) };
        picked + TABLE[4]
    }
    a_script_says_that_it_is_right, [2, 4] => {
        #[script(allow(host_state))]
        fn cached(x: &Tensor<i64>, tables: &(RefCell<HashMap<i64, Tensor<i64>>>,)) -> Tensor<i64> {
            let table = || tables.0.borrow_mut().entry(2).or_insert_with(|| int(2)).clone();
            (if x > 0 { table() } else { int(0) }) + table()
        }
        cached(x, &Default::default())
    }
}

#[test]
fn the_callers_state_is_carried_past_a_return() {
    #[derive(Values)]
    struct State {
        total: Tensor<i64>,
    }
    #[script]
    fn add(#[shape()] x: &Tensor<i64>, state: &mut State) -> Tensor<i64> {
        if x < 0 {
            return x.clone();
        }
        state.total += x;
        state.total.clone()
    }
    let model = add::export(&mut State { total: int(5) }).deny_warnings(true).build().unwrap();
    assert_eq!(model.run::<Tensor<i64>>(int(2)).unwrap(), int(7));
}

#[test]
fn a_warning_goes_to_standard_error_once() {
    const IN_CHILD: &str = "ONNXDSL_TEST_PRINTS_WARNING";
    if std::env::var_os(IN_CHILD).is_some() {
        let mut items = [10, 20].into_iter();
        let export = Export::new("twice", |graph| {
            let x = graph.input("x", shape![]);
            graph.output("y", maybe_next(&x, &mut items) + maybe_next(&x, &mut items));
        });
        return drop(export.build().unwrap());
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["--nocapture", "--exact", std::thread::current().name().unwrap()])
        .env(IN_CHILD, "1");
    let errors = String::from_utf8(child.output().unwrap().stderr).unwrap();
    assert_eq!(errors.lines().count(), 1, "{errors}");
    assert!(errors.starts_with(&format!("warning: {}:", file!())), "{errors}");
}
