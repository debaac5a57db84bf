//! Builds `libgompd.so` and its preload companion, which this crate carries inside it.

const LIBRARIES: [(&str, &str); 2] =
    [("gompd", "libgompd.so"), ("gompd-preload", "libgompd_preload.so")];

fn main() -> std::io::Result<()> {
    nested_build::depend_on(&["gompd", "gompd-preload", "ompd-abi"]);
    for (package, file) in LIBRARIES {
        let folder = nested_build::library(package, "cdylib", "gompd");
        std::fs::copy(folder.join(file), nested_build::out_dir().join(file))?;
    }
    nested_build::publish_hash(&LIBRARIES.map(|(_, file)| file));
    Ok(())
}
