//! Builds the dashboard's WASM and styles, so that a plain `cargo build` gives the whole product.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_release = env::var("PROFILE")? == "release";
    for source in [
        "app",
        "frontend",
        "crates/model",
        "style",
        "templates/packets",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed=../{source}");
    }

    // Agents run a command for each message. Half of each start would go on relocating the
    // dashboard's tables, which a command never uses, and on loading libgcc.
    if env::var("TARGET")?.ends_with("linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive"
        );
    }

    let assets = out.join("assets");
    let _ = fs::remove_dir_all(&assets);
    fs::create_dir(&assets)?;
    // Clippy links nothing, and checks the front end by itself.
    if env::var_os("CLIPPY_ARGS").is_none() {
        add_target()?;
        let main = out.join("main.wasm");
        split(&compile_frontend(&root, &out, is_release)?, &main, &assets)?;
        wasm_bindgen_cli_support::Bindgen::new()
            .input_path(main)
            .out_name("baton")
            .web(true)?
            .keep_lld_exports(true)
            .demangle(false)
            .remove_name_section(true)
            .generate(&assets)?;
    }
    fs::write(assets.join("baton.css"), stylesheet(&root.join("style"))?)?;
    fs::copy(root.join("style/icon.svg"), assets.join("icon.svg"))?;
    embed(&assets, &out, is_release)
}

/// Leaves in `main` what every page needs.
fn split(module: &Path, main: &Path, parts: &Path) -> Result<()> {
    let module = fs::read(module)?;
    let mut options = wasm_split_cli_support::Options::new(&module);
    (options.output_dir, options.main_out_path, options.main_module) = (parts, main, "./baton.js");
    options.link_name = "./parts.js";
    wasm_split_cli_support::transform(options).map(drop).map_err(|error| anyhow!("{error:?}"))
}

/// Writes the list of files that the server includes, each also compressed.
fn embed(assets: &Path, out: &Path, is_release: bool) -> Result<()> {
    let (mut fingerprint, mut list) = (DefaultHasher::new(), String::new());
    let quality = if is_release { 11 } else { 0 };
    let settings = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
    for file in files(assets)? {
        let (bytes, mut packed) = (fs::read(&file)?, Vec::new());
        bytes.hash(&mut fingerprint);
        brotli::BrotliCompress(&mut bytes.as_slice(), &mut packed, &settings)?;
        let (name, packed_file) = (file.strip_prefix(assets)?, file.with_added_extension("br"));
        fs::write(&packed_file, packed)?;
        list += &format!(
            "Asset {{ name: {name:?}, plain: include_bytes!({file:?}), brotli: include_bytes!({packed_file:?}) }},"
        );
    }
    println!("cargo::rustc-env=ASSET_VERSION={:x}", fingerprint.finish());
    Ok(fs::write(out.join("assets.rs"), format!("&[{list}]"))?)
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

fn add_target() -> Result<()> {
    let libraries = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir() {
        return Ok(());
    }
    println!("cargo::warning=Ran `rustup target add {TARGET}`, which the dashboard needs.");
    let added = Command::new("rustup").args(["target", "add", TARGET]).status();
    ensure!(
        added.is_ok_and(|status| status.success()),
        "install Rust's {TARGET} target, then build again"
    );
    Ok(())
}

fn compile_frontend(root: &Path, out: &Path, is_release: bool) -> Result<PathBuf> {
    // OUT_DIR is target/PROFILE/build/PACKAGE/out. The outer build holds the lock on its own
    // folder, and OUT_DIR changes with the flags, so this goes beside the profiles.
    let folder = out.ancestors().nth(4).context("OUT_DIR has an unknown layout")?.join("frontend");
    let profile = if is_release { "wasm-release" } else { "wasm-dev" };
    // Splitting needs the relocations, and hydration needs views of the server's kind.
    let erasure = env::var_os("CARGO_CFG_ERASE_COMPONENTS").map(|_| " --cfg erase_components");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args(["build", "--locked", "--package", "baton-frontend"])
        .args(["--target", TARGET, "--profile", profile])
        .env("RUSTFLAGS", format!("-C link-arg=--emit-relocs{}", erasure.unwrap_or_default()))
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder);
    // These were meant for the native build.
    for name in ["RUSTC_WORKSPACE_WRAPPER", "CARGO_ENCODED_RUSTFLAGS"] {
        cargo.env_remove(name);
    }
    ensure!(cargo.status()?.success(), "the dashboard did not compile");
    Ok(folder.join(TARGET).join(profile).join("baton_frontend.wasm"))
}

/// Every file in `folder`. Each names its cascade layer, so their order does not matter.
fn stylesheet(folder: &Path) -> Result<String> {
    let mut files = files(folder)?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    let sheets = files.iter().map(fs::read_to_string).collect::<Result<String, _>>()?;
    Ok(format!("@layer tokens, base, components, screens;\n{sheets}"))
}
