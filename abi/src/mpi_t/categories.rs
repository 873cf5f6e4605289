//! A category of variables for each framework. None contains another.

use std::ffi::{c_char, c_int};

use ironrail_core::{COUNTERS, ErrorClass};

use super::results::{ToolError, checked_index, find_by_name, store, store_text};
use super::state::ToolState;
use crate::arguments::{In, Out, non_negative};

struct Category<'a> {
    name: &'a str,
    controls: Vec<usize>,
    counters: usize,
}

impl ToolState {
    fn frameworks(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.parameters().iter().map(|one| &*one.0.framework).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn category(&self, index: c_int) -> Result<Category<'_>, ToolError> {
        let (names, all) = (self.frameworks(), self.parameters());
        let name = names[checked_index(index, names.len())?];
        let controls = (0..all.len()).filter(|&at| all[at].0.framework == name).collect();
        Ok(Category { name, controls, counters: if name == "pml" { COUNTERS } else { 0 } })
    }
}

fn list(all: impl IntoIterator<Item = usize>, len: c_int, to: Out<c_int>) -> Result<(), ToolError> {
    let places = to.array(non_negative(len, ErrorClass::Arg, "length")?)?;
    places.iter_mut().zip(all).for_each(|(place, index)| *place = index as c_int);
    Ok(())
}

tool_functions! { tools;
    fn T_category_get_num(num_cat: Out<c_int>) {
        num_cat.set(tools.frameworks().len() as c_int)
    }
    fn T_category_get_index(name: In<c_char>, cat_index: Out<c_int>) {
        find_by_name(name, tools.frameworks().into_iter(), cat_index)
    }
    fn T_category_get_info(
        cat_index: c_int, name: Out<c_char>, name_len: Out<c_int>, desc: Out<c_char>, desc_len: Out<c_int>,
        num_cvars: Out<c_int>, num_pvars: Out<c_int>, num_categories: Out<c_int>
    ) {
        let category = tools.category(cat_index)?;
        store_text(category.name, name, name_len);
        store_text(&format!("The variables of the {} framework", category.name), desc, desc_len);
        store(num_cvars, category.controls.len() as c_int);
        store(num_pvars, category.counters as c_int);
        store(num_categories, 0);
        Ok(())
    }
    fn T_category_get_cvars(cat_index: c_int, len: c_int, indices: Out<c_int>) {
        list(tools.category(cat_index)?.controls, len, indices)
    }
    fn T_category_get_pvars(cat_index: c_int, len: c_int, indices: Out<c_int>) {
        list(0..tools.category(cat_index)?.counters, len, indices)
    }
    fn T_category_get_categories(cat_index: c_int, len: c_int, indices: Out<c_int>) {
        tools.category(cat_index).and(list([], len, indices))
    }
    fn T_category_get_num_events(cat_index: c_int, num_events: Out<c_int>) {
        tools.category(cat_index).and_then(|_| num_events.set(0))
    }
    fn T_category_get_events(cat_index: c_int, len: c_int, indices: Out<c_int>) {
        tools.category(cat_index).and(list([], len, indices))
    }
    fn T_category_changed(update_number: Out<c_int>) {
        update_number.set(0)
    }
}
