//! The types that a parameter accepts.

use std::fmt;

use crate::{DataType, Type};

const CONTAINERS: [&str; 4] = ["", "sequences", "optionals", "optional sequences"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeSet {
    /// For each of `CONTAINERS`, a bit per element type's code.
    masks: [u32; 4],
    maps: bool,
}

impl TypeSet {
    pub(super) const fn new(masks: [u32; 4], maps: bool) -> Self {
        Self { masks, maps }
    }

    /// Whether a value of this type may be accepted. What is unknown may.
    pub fn allows(&self, ty: &Type) -> bool {
        self.allows_within(0, ty)
    }

    fn allows_within(&self, container: usize, ty: &Type) -> bool {
        match (container, ty) {
            (_, Type::Unknown) => true,
            (_, Type::Tensor(dtype, _)) => self.masks[container] >> dtype.code() & 1 == 1,
            (0 | 2, Type::Sequence(item)) => self.allows_within(container + 1, item),
            (0, Type::Optional(item)) => self.allows_within(2, item),
            (_, Type::Map(..)) => self.maps,
            _ => false,
        }
    }

    /// The element types that are accepted in a plain tensor.
    pub fn dtypes(&self) -> impl Iterator<Item = DataType> + use<> {
        let mask = self.masks[0];
        DataType::ALL.iter().copied().filter(move |dtype| mask >> dtype.code() & 1 == 1)
    }

    /// The element type, if only tensors of one type are accepted.
    pub fn only_dtype(&self) -> Option<DataType> {
        match self.masks {
            [mask, 0, 0, 0] if mask.is_power_of_two() && !self.maps => {
                DataType::ALL.get(mask.ilog2() as usize - 1).copied()
            }
            _ => None,
        }
    }
}

impl fmt::Display for TypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let containers = CONTAINERS.into_iter().zip(self.masks).skip(1);
        let names: Vec<&str> = (self.dtypes().map(DataType::name))
            .chain(containers.filter_map(|(name, mask)| (mask != 0).then_some(name)))
            .chain(self.maps.then_some("maps"))
            .collect();
        f.write_str(&names.join(", "))
    }
}
