//! The Python bindings: convert, release the GIL, call the core, map errors.

mod call;
mod cluster;
mod gh;
mod input;
mod matrix;
mod points;
mod spanning;
mod steps;
mod theory;
mod tree;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _core(core: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = core.py();
    let parts: [(&str, Register); 7] = [
        ("cluster", cluster::register),
        ("gh", gh::register),
        ("points", points::register),
        ("steps", steps::register),
        ("spanning", spanning::register),
        ("theory", theory::register),
        ("tree", tree::register),
    ];
    let imported = py.import("sys")?.getattr("modules")?;
    for (name, register) in parts {
        let full_name = format!("ultralink._core.{name}");
        let part = PyModule::new(py, &full_name)?;
        register(&part)?;
        // Lets `import` and pickle find it.
        imported.set_item(full_name, &part)?;
        core.add(name, part)?;
    }
    core.add("VERSION", env!("CARGO_PKG_VERSION"))
}
