import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Answers requests from stdin on several threads, and writes the replies to stdout in order.
 * A request is a count and that many length-prefixed byte strings. A reply is a status, then the same.
 */
abstract class Server {
    private static final int ANSWERED = 0, REFUSED = 1, FAILED = 2;

    /** The tool found the input invalid. */
    static final class Refusal extends Exception {
        Refusal(String message) {
            super(message, null, false, false);
        }
    }

    private record Reply(int status, List<byte[]> parts) {}

    abstract List<byte[]> answer(List<byte[]> request) throws Exception;

    /** UTF-16 by hand, since a charset would replace lone surrogates. */
    static byte[] bytes(String text) {
        ByteBuffer buffer = ByteBuffer.allocate(2 * text.length());
        buffer.asCharBuffer().put(text.toCharArray());
        return buffer.array();
    }

    static String text(byte[] part) {
        return ByteBuffer.wrap(part).asCharBuffer().toString();
    }

    final void serve() {
        System.setOut(System.err);
        BlockingQueue<Future<Reply>> replies = new LinkedBlockingQueue<>();
        ExecutorService pool = Executors.newFixedThreadPool(Math.max(1, Integer.getInteger("threads", 1)));
        new Thread(() -> write(replies)).start();
        try (var in = new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in), 1 << 16))) {
            while (true) {
                List<byte[]> request = new ArrayList<>();
                for (int left = in.readInt(); left > 0; left--) {
                    byte[] part = new byte[in.readInt()];
                    in.readFully(part);
                    request.add(part);
                }
                replies.add(pool.submit(() -> reply(request)));
            }
        } catch (Throwable end) {
            // The end of stdin means that our parent is gone, however it went.
            Runtime.getRuntime().halt(1);
        }
    }

    private Reply reply(List<byte[]> request) {
        try {
            return new Reply(ANSWERED, answer(request));
        } catch (Refusal refusal) {
            return new Reply(REFUSED, List.of(bytes(refusal.getMessage())));
        } catch (Throwable error) {
            return new Reply(FAILED, List.of(bytes(error.getClass().getSimpleName()), bytes(error.toString())));
        }
    }

    private static void write(BlockingQueue<Future<Reply>> replies) {
        try (var out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16))) {
            while (true) {
                Reply reply = replies.take().get();
                out.writeInt(reply.status());
                out.writeInt(reply.parts().size());
                for (byte[] part : reply.parts()) {
                    out.writeInt(part.length);
                    out.write(part);
                }
                Future<Reply> next = replies.peek();
                if (next == null || !next.isDone()) {
                    out.flush();
                }
            }
        } catch (Throwable end) {
            Runtime.getRuntime().halt(1);
        }
    }
}
