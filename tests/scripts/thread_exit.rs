//! Tensors work in the destructor of a thread-local, whichever of the library's are gone by then.

use std::cell::RefCell;

use onnxdsl::prelude::*;

#[script]
fn differences(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    let mut result = x[ix![1:]] - x[ix![:-1]];
    if result.sum(..) > 0 {
        result[0] += 1;
    }
    result
}

struct Kept(Tensor<f32>);

impl Kept {
    fn work(&self) {
        assert_eq!(differences::verify(&self.0), tensor![4.0, 5.0]);
        assert!(op::random_uniform_like::<f32>(&self.0).max(..).item() <= 1.0);
        assert!(onnxdsl::attempt(|| &self.0 + tensor![1.0, 2.0]).is_err());
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.work();
    }
}

#[test]
fn a_thread_local_may_use_its_tensor_as_it_is_dropped() {
    thread_local! {
        static EARLY: RefCell<Option<Kept>> = const { RefCell::new(None) };
        static LATE: RefCell<Option<Kept>> = const { RefCell::new(None) };
    }
    let kept = || Kept(tensor![1.0, 4.0, 9.0]);
    // The order of destruction follows that of first use, one way or the other.
    let thread = std::thread::spawn(move || {
        EARLY.take();
        kept().work();
        EARLY.set(Some(kept()));
        LATE.set(Some(kept()));
    });
    thread.join().unwrap();
}
