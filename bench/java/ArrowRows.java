import java.util.ArrayList;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.*;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.RowType;

/** Gathers Paimon's rows into Arrow batches. It knows only the benchmark's types. */
final class ArrowRows implements PaimonPeer.Rows {
  private static final int BATCH_ROWS = 32_768;

  private final VectorSchemaRoot batch;
  private final Consumer<VectorSchemaRoot> send;
  private final FieldVector[] vectors;
  private final int batchRows;
  private int count;

  ArrowRows(RowType type, BufferAllocator allocator, Consumer<VectorSchemaRoot> send) {
    this(schema(type), BATCH_ROWS, allocator, send);
  }

  ArrowRows(
      Schema schema, int batchRows, BufferAllocator allocator, Consumer<VectorSchemaRoot> send) {
    this.batch = VectorSchemaRoot.create(schema, allocator);
    this.batchRows = batchRows;
    this.send = send;
    this.vectors = batch.getFieldVectors().toArray(FieldVector[]::new);
  }

  static Schema schema(RowType type) {
    var fields = new ArrayList<Field>();
    for (DataField field : type.getFields()) {
      ArrowType arrow =
          switch (field.type().getTypeRoot()) {
            case INTEGER -> MinorType.INT.getType();
            case BIGINT -> MinorType.BIGINT.getType();
            case DOUBLE -> MinorType.FLOAT8.getType();
            case DATE -> MinorType.DATEDAY.getType();
            case TIMESTAMP_WITHOUT_TIME_ZONE -> MinorType.TIMESTAMPMICRO.getType();
            case VARCHAR -> MinorType.VARCHAR.getType();
            case DECIMAL -> {
              var decimal = (DecimalType) field.type();
              yield new ArrowType.Decimal(decimal.getPrecision(), decimal.getScale(), 128);
            }
            default -> throw new IllegalArgumentException("no Arrow type for " + field);
          };
      fields.add(Field.nullable(field.name(), arrow));
    }
    return new Schema(fields);
  }

  @Override
  public void accept(InternalRow row) {
    if (count == 0) {
      // New buffers, since gRPC may still hold the last ones.
      for (FieldVector vector : vectors) {
        vector.setInitialCapacity(batchRows);
        vector.allocateNew();
      }
    }
    for (int i = 0; i < vectors.length; i++) {
      if (!row.isNullAt(i)) {
        copy(row, i, vectors[i]);
      }
    }
    if (++count == batchRows) {
      flush();
    }
  }

  private void copy(InternalRow row, int i, FieldVector vector) {
    if (vector instanceof IntVector v) {
      v.set(count, row.getInt(i));
    } else if (vector instanceof VarCharVector v) {
      BinaryString text = row.getString(i);
      var segments = text.getSegments();
      if (segments.length == 1 && !segments[0].isOffHeap()) {
        v.setSafe(count, segments[0].getArray(), text.getOffset(), text.getSizeInBytes());
      } else {
        v.setSafe(count, text.toBytes());
      }
    } else if (vector instanceof BigIntVector v) {
      v.set(count, row.getLong(i));
    } else if (vector instanceof Float8Vector v) {
      v.set(count, row.getDouble(i));
    } else if (vector instanceof DateDayVector v) {
      v.set(count, row.getInt(i));
    } else if (vector instanceof DecimalVector v) {
      v.set(count, row.getDecimal(i, v.getPrecision(), v.getScale()).toUnscaledLong());
    } else {
      ((TimeStampMicroVector) vector).set(count, row.getTimestamp(i, 6).toMicros());
    }
  }

  private void flush() {
    batch.setRowCount(count);
    send.accept(batch);
    count = 0;
  }

  @Override
  public void close() {
    if (count > 0) {
      flush();
    }
    batch.close();
  }
}
