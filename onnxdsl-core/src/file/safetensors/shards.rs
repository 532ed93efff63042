//! Weights spread over several files, which an index lists.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use super::{decode, json};
use crate::file::{Access, NamedArrays, check_has_content, file_bytes, resolve_beside};
use crate::{Context, Name, Result, ensure, error};

/// For each shard that an index names, the tensors that it should hold.
pub fn decode_index(bytes: &[u8]) -> Result<BTreeMap<Name, Vec<Name>>> {
    check_has_content(bytes)?;
    let index = json::parse(bytes)?;
    let map =
        json::member(index.value(), "weight_map").context(|| "it is not an index of shards")?;
    let mut shards = BTreeMap::<Name, Vec<Name>>::new();
    for (tensor, shard) in json::members(map)? {
        shards.entry(json::text(shard)?).or_default().push(tensor);
    }
    Ok(shards)
}

pub(super) fn load(index: &Path, access: Access) -> Result<NamedArrays> {
    // By real path, so that a file is read once however many ways the index spells it.
    let mut files = BTreeMap::new();
    let mut arrays = NamedArrays::new();
    for (shard, names) in decode_index((*file_bytes(index, access)?).as_ref())? {
        let take = || {
            let held = match files.entry(resolve_beside(index, &shard)?) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let held = decode(&file_bytes(new.key(), access)?)?;
                    new.insert(held)
                }
            };
            for name in names {
                let array = held.get(&name).ok_or_else(|| error!("it has no tensor `{name}`"))?;
                ensure!(
                    arrays.insert(name.clone(), array.clone()).is_none(),
                    "the index lists `{name}` twice"
                );
            }
            Ok(())
        };
        take().context(|| format!("shard `{shard}`"))?;
    }
    Ok(arrays)
}
