//! Reads a row's values as a tuple.

use baton_model::Result;

use super::failure::damaged;
use super::sql::Value;

pub trait Row: Sized {
    fn read(values: Vec<Value>) -> Option<Self>;

    fn read_all(rows: Vec<Vec<Value>>) -> Result<Vec<Self>> {
        let rows: Option<_> = rows.into_iter().map(Self::read).collect();
        rows.ok_or_else(|| damaged("a column holds a value of another type"))
    }
}

pub trait Column: Sized {
    fn read(value: Value) -> Option<Self>;
}

impl Column for i64 {
    fn read(value: Value) -> Option<Self> {
        if let Value::Number(number) = value { number } else { None }
    }
}

impl Column for String {
    fn read(value: Value) -> Option<Self> {
        if let Value::Text(text) = value { text } else { None }
    }
}

impl<T: Column> Column for Option<T> {
    fn read(value: Value) -> Option<Self> {
        match value {
            Value::Number(None) | Value::Text(None) => Some(None),
            _ => T::read(value).map(Some),
        }
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Column, $($rest: Column),*> Row for ($first, $($rest),*) {
            fn read(values: Vec<Value>) -> Option<Self> {
                let mut values = values.into_iter();
                Some(($first::read(values.next()?)?, $($rest::read(values.next()?)?),*))
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
