//! Arrays, and how they are shown.

use std::fmt;

use npyz::DType;

use super::element::Element;

/// An array of more elements is abbreviated. These three are NumPy's numbers.
const THRESHOLD: usize = 1000;
/// How many items stay at each end of an abbreviated axis.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const GAP: &str = "...";

/// An array, as the kernel sees it: in row-major order, and little-endian.
pub struct Array {
    pub element: Element,
    /// What its file called the element, if it came from one.
    pub dtype: Option<DType>,
    pub shape: Vec<usize>,
    /// There are none while it is uninitialized.
    pub bytes: Option<Vec<u8>>,
}

impl Array {
    /// An uninitialized array.
    pub fn new(element: Element, shape: Vec<usize>) -> Result<Self, String> {
        match shape.iter().try_fold(element.size.max(1), |size, &extent| size.checked_mul(extent.max(1))) {
            Some(_) => Ok(Self { element, dtype: None, shape, bytes: None }),
            None => Err("the array is too large".into()),
        }
    }

    /// Gives each element the bytes that its index leads to.
    pub fn generate<B: AsRef<[u8]>>(self, element: impl Fn(usize) -> Result<B, String>) -> Result<Self, String> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.size()).map_err(|_| format!("there is no memory for {} bytes", self.size()))?;
        for index in 0..self.len() {
            bytes.extend_from_slice(element(index)?.as_ref());
        }
        Ok(Self { bytes: Some(bytes), ..self })
    }

    /// An array like this one, with other contents.
    pub fn holding(&self, bytes: Vec<u8>) -> Self {
        Self { element: self.element, dtype: self.dtype.clone(), shape: self.shape.clone(), bytes: Some(bytes) }
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.len() * self.element.size
    }

    fn show(&self, index: usize) -> String {
        let size = self.element.size;
        self.bytes.as_ref().map_or_else(|| "?".into(), |bytes| self.element.show(&bytes[index * size..][..size]))
    }

    /// The indices that are shown along an axis, with `None` for the gap.
    fn shown(&self, axis: usize) -> Vec<Option<usize>> {
        match self.shape[axis] {
            extent if self.len() > THRESHOLD && extent > 2 * EDGE => {
                (0..EDGE).map(Some).chain([None]).chain((extent - EDGE..extent).map(Some)).collect()
            }
            extent => (0..extent).map(Some).collect(),
        }
    }

    /// The width of the widest element that is shown. `index` numbers a part of the array among those of its rank.
    fn widest(&self, axis: usize, index: usize) -> usize {
        let Some(extent) = self.shape.get(axis) else { return self.show(index).len() };
        self.shown(axis).into_iter().flatten().map(|at| self.widest(axis + 1, index * extent + at)).fold(0, usize::max)
    }

    fn part(&self, axis: usize, index: usize, width: usize) -> String {
        let Some(extent) = self.shape.get(axis) else { return format!("{:>width$}", self.show(index)) };
        let item = |at: Option<usize>| at.map_or(GAP.into(), |at| self.part(axis + 1, index * extent + at, width));
        let items = Vec::from_iter(self.shown(axis).into_iter().map(item));
        let (inner_axes, indent) = (self.shape.len() - axis - 1, " ".repeat(axis + 1));
        let body = if inner_axes == 0 {
            let per_line = (LINE_WIDTH.saturating_sub(2 * axis + 1) / (width + 1)).max(1);
            let per_line = if items.len() < *extent { items.len() } else { per_line };
            Vec::from_iter(items.chunks(per_line).map(|line| line.join(" "))).join(&format!("\n{indent}"))
        } else {
            items.join(&("\n".repeat(inner_axes) + &indent))
        };
        format!("[{body}]")
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = Vec::from_iter(self.shape.iter().map(usize::to_string)).join("x");
        let elements = if self.len() == 0 { "[]".into() } else { self.part(0, 0, self.widest(0, 0)) };
        let separator = if elements.contains('\n') { '\n' } else { ' ' };
        write!(f, "{}[{shape}] ={separator}{elements}", self.element.name)
    }
}
