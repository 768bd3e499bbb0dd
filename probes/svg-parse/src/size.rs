//! An image's size, as a browser works it out.

use donegate_probe::Finding;
use roxmltree::Node;
use svgtypes::{Length, LengthUnit, ViewBox};

use crate::Options;

pub fn check(options: &Options, root: Node<'_, '_>) -> impl Iterator<Item = Finding> {
    let given = |name| root.attribute(name).and_then(pixels);
    let view = root.attribute("viewBox").and_then(|view| view.parse::<ViewBox>().ok());
    let (width, height) = match (given("width"), given("height"), view) {
        (Some(width), None, Some(view)) => (Some(width), Some(width * view.h / view.w)),
        (None, Some(height), Some(view)) => (Some(height * view.w / view.h), Some(height)),
        (None, None, Some(view)) => (Some(view.w), Some(view.h)),
        (width, height, _) => (width, height),
    };
    let ratio = width.zip(height).map(|(width, height)| width / height);
    let sizes = [
        ("width", &options.width, width),
        ("height", &options.height, height),
        ("aspect_ratio", &options.aspect_ratio, ratio),
    ];
    sizes.into_iter().filter_map(|(name, matcher, size)| {
        let rounded = size.filter(|size| size.is_finite()).map(|size| (size * 1e4).round() / 1e4);
        let value = rounded.map(|size| if size.fract() == 0.0 { (size as i64).into() } else { size.into() });
        Some(matcher.as_ref()?.numeric().check_optional(name, value.as_ref()))
    })
}

/// `None` for a percentage, which depends on the page around the image.
fn pixels(length: &str) -> Option<f64> {
    let Length { number, unit } = length.trim().parse().ok()?;
    let scale = match unit {
        LengthUnit::None | LengthUnit::Px => 1.0,
        LengthUnit::Em | LengthUnit::Pc => 16.0,
        LengthUnit::Ex => 8.0,
        LengthUnit::In => 96.0,
        LengthUnit::Cm => 96.0 / 2.54,
        LengthUnit::Mm => 96.0 / 25.4,
        LengthUnit::Pt => 96.0 / 72.0,
        LengthUnit::Percent => return None,
    };
    Some(number * scale)
}
