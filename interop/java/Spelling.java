import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import org.apache.paimon.data.*;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.data.variant.Variant;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.types.*;

/** Converts between Paimon's values and the JSON spelling of spelling.py. */
final class Spelling {
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("HH:mm:ss.SSS");
  private static final DateTimeFormatter TIMESTAMP =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");

  static Object parse(JsonNode value, DataType type) {
    if (value.isNull()) {
      return null;
    }
    String text = value.asText();
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> value.asBoolean();
      case TINYINT -> Byte.valueOf(text);
      case SMALLINT -> Short.valueOf(text);
      case INTEGER -> Integer.valueOf(text);
      case BIGINT -> Long.valueOf(text);
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> {
        var decimal = (DecimalType) type;
        yield Decimal.fromBigDecimal(
            new BigDecimal(text), decimal.getPrecision(), decimal.getScale());
      }
      case CHAR, VARCHAR -> BinaryString.fromString(text);
      case BINARY, VARBINARY, GEOMETRY, GEOGRAPHY -> HexFormat.of().parseHex(text);
      case BLOB ->
          value.has("pointer") ? pointer(value) : Blob.fromData(HexFormat.of().parseHex(text));
      case DATE -> (int) LocalDate.parse(text).toEpochDay();
      case TIME_WITHOUT_TIME_ZONE -> (int) (LocalTime.parse(text).toNanoOfDay() / 1_000_000);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          Timestamp.fromLocalDateTime(LocalDateTime.parse(text));
      case ARRAY -> {
        var elements = new ArrayList<>();
        value.forEach(element -> elements.add(parse(element, ((ArrayType) type).getElementType())));
        yield new GenericArray(elements.toArray());
      }
      case VECTOR -> {
        DataType element = ((VectorType) type).getElementType();
        var elements = (InternalArray) parse(value, new ArrayType(element));
        yield BinaryVector.fromInternalArray(elements, element);
      }
      case VARIANT -> GenericVariant.fromJson(text);
      case MULTISET -> parse(value, asMap((MultisetType) type));
      case MAP -> {
        var map = (MapType) type;
        var entries = new LinkedHashMap<>();
        for (JsonNode pair : value) {
          entries.put(parse(pair.get(0), map.getKeyType()), parse(pair.get(1), map.getValueType()));
        }
        yield new GenericMap(entries);
      }
      case ROW -> {
        var row = new GenericRow(value.size());
        for (int i = 0; i < value.size(); i++) {
          row.setField(i, parse(value.get(i), ((RowType) type).getTypeAt(i)));
        }
        yield row;
      }
      default -> throw new IllegalArgumentException("no spelling for " + type);
    };
  }

  /** Reads {"pointer": the bytes of a descriptor or a view}. */
  private static Blob pointer(JsonNode value) {
    byte[] bytes = HexFormat.of().parseHex(value.get("pointer").asText());
    return Blob.fromBytes(bytes, null, LocalFileIO.create());
  }

  /** Leaves the pairs of a map in stored order. */
  static Object spell(Object value, DataType type) {
    if (value == null) {
      return null;
    }
    return switch (type.getTypeRoot()) {
      case BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, FLOAT, DOUBLE -> value;
      case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
      case CHAR, VARCHAR -> value.toString();
      case BINARY, VARBINARY, GEOMETRY, GEOGRAPHY -> HexFormat.of().formatHex((byte[]) value);
      case BLOB -> HexFormat.of().formatHex(((Blob) value).toData());
      case DATE -> LocalDate.ofEpochDay((int) value).toString();
      case TIME_WITHOUT_TIME_ZONE -> TIME.format(LocalTime.ofNanoOfDay((int) value * 1_000_000L));
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          TIMESTAMP.format(((Timestamp) value).toLocalDateTime());
      case ARRAY -> elements((InternalArray) value, ((ArrayType) type).getElementType());
      case VECTOR -> elements((InternalArray) value, ((VectorType) type).getElementType());
      case VARIANT -> ((Variant) value).toJson();
      case MULTISET -> spell(value, asMap((MultisetType) type));
      case MAP -> {
        var keys = elements(((InternalMap) value).keyArray(), ((MapType) type).getKeyType());
        var values = elements(((InternalMap) value).valueArray(), ((MapType) type).getValueType());
        var pairs = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
          pairs.add(Arrays.asList(keys.get(i), values.get(i)));
        }
        yield pairs;
      }
      case ROW -> {
        var fields = new ArrayList<>();
        for (DataType field : ((RowType) type).getFieldTypes()) {
          var getter = InternalRow.createFieldGetter(field, fields.size());
          fields.add(spell(getter.getFieldOrNull((InternalRow) value), field));
        }
        yield fields;
      }
      default -> throw new IllegalArgumentException("no spelling for " + type);
    };
  }

  private static MapType asMap(MultisetType type) {
    return new MapType(type.getElementType(), new IntType());
  }

  private static List<Object> elements(InternalArray array, DataType type) {
    var getter = InternalArray.createElementGetter(type);
    var elements = new ArrayList<>();
    for (int i = 0; i < array.size(); i++) {
      elements.add(spell(getter.getElementOrNull(array, i), type));
    }
    return elements;
  }
}
